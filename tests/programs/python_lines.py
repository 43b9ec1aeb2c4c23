"""Lines with known kinds of time, and known kernels on the stand-in GPU. Comments name them."""

import ctypes
import fractions
import threading
import time

cuda = ctypes.CDLL("libcuda.so.1")
libc = ctypes.CDLL(None)
helper = ctypes.CDLL("libpython_launcher.so")


def launch(name: bytes) -> None:
    cuda.standin_launch(name, 7, ctypes.c_int64(0), True)  # shared


def on_gpu() -> None:
    for step in range(200):
        cuda.standin_launch(b"forward", 7, ctypes.c_int64(0), True)  # forward
        launch(b"often" if step % 4 else b"seldom")
    cuda.standin_copy(ctypes.c_uint64(4096), 7)  # copy
    helper.launch_on_thread(b"backward", 30)  # backward


def on_thread() -> None:
    cuda.standin_launch(b"threaded", 7, ctypes.c_int64(0), True)  # threaded


def on_cpu() -> None:
    began, buffer = time.thread_time(), bytes(1 << 22)
    while time.thread_time() - began < 0.1:
        sum(map(fractions.Fraction, range(1000)))  # library
    while time.thread_time() - began < 0.2:
        libc.memchr(buffer, 1, len(buffer))  # native
    time.sleep(0.1)  # waiting


cuda.cuInit(0)
on_gpu()
thread = threading.Thread(target=on_thread)
thread.start()
thread.join()
on_cpu()
