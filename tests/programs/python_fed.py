"""A loop on the stand-in driver that waits for a forked loader, and is killed in the end."""

import ctypes
import os
import signal
import time

driver = ctypes.CDLL("libcuda.so.1")
KERNEL = b"step"


def augment():
    end = time.process_time() + 0.03
    while time.process_time() < end:
        pass


class Loader:
    def __iter__(self):
        source, sink = os.pipe()
        if not os.fork():
            os.close(source)
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            while True:
                augment()
                os.write(sink, b"x")
        return iter(lambda: os.read(source, 1), b"")


def train():
    for step, _ in enumerate(Loader()):  # fetch
        driver.standin_launch(KERNEL, 7, ctypes.c_int64(0), True)
        if step == 50:
            os.kill(os.getpid(), signal.SIGKILL)


driver.cuInit(0)
train()
