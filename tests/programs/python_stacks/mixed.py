"""Runs and waits in stacks of many shapes."""

import asyncio
import ctypes
import sys
import threading
import time


def spin(seconds=0.02):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))  # the hottest line


def called_back():
    spin()
    return 0


def through_c():
    callback = ctypes.CFUNCTYPE(ctypes.c_int)(called_back)
    ctypes.CDLL(sys.argv[1]).c_calls_back(callback)


class Outer:
    text = """
def not_a_scope():
"""

    class Inner:
        @staticmethod
        def method():
            def local():
                spin()

            local()

    def __init__(self):
        spin()


def größe_函数():
    spin()


async def task():
    await asyncio.sleep(0)
    spin()


def in_thread():
    spin()


def napping():
    time.sleep(0.05)


def recurse(depth):
    return recurse(depth - 1) if depth else spin()


def short_lived():
    """Each code object is freed before the next is made, which then takes its address."""
    for number in range(10, 30):
        source = f"def made_{number}():" + "\n" * number + " sum(range(200_000))"
        scope = {}
        exec(compile(source, f"<made {number}>", "exec"), scope)
        scope.pop(f"made_{number}")()


def forever():
    while True:
        time.sleep(0.0001)


through_c()
Outer().Inner.method()
größe_函数()
asyncio.run(task())
thread = threading.Thread(target=in_thread)
thread.start()
thread.join()
napping()
recurse(200)
short_lived()
threading.Thread(target=forever, daemon=True).start()
print(sys.argv[1:], __name__)
raise ValueError("the end")
