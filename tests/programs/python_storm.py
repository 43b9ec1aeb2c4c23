"""python_storm.py SECONDS: makes and frees frames, code and threads in every way, until its exit.

A function named `A__B` is only ever called by the one whose name ends in A.
"""

import asyncio
import gc
import os
import sys
import threading
import time


def calls__leaf(n):
    return n


def run__calls():
    for n in range(300):
        calls__leaf(n)
    sorted(range(300), key=calls__leaf)


def outer__inner():
    try:
        yield 1
        yield 2
    except KeyError:
        yield 3


def generators__outer():
    yield from outer__inner()


def run__generators():
    for _ in range(60):
        sum(generators__outer())
        thrown = generators__outer()
        next(thrown)
        thrown.throw(KeyError())
        next(thrown, None)
        closed = generators__outer()
        closed.close()


def exceptions__raises():
    raise ValueError


def run__exceptions():
    for _ in range(200):
        try:
            exceptions__raises()
        except ValueError as error:
            assert error.__traceback__.tb_frame


def descend(depth):
    return depth and descend(depth - 1) + 1


def run__recursion():
    for depth in (20, 150, 230, 900):
        descend(depth)


class Thing:
    def __init__(self):
        self.cycle = self

    def __getitem__(self, key):
        return key

    def __del__(self):
        calls = [None] * 5
        del calls


def run__objects():
    for n in range(100):
        Thing()[n]
    gc.collect(0)


def run__compiled():
    for n in range(4):
        names = {}
        exec(f"def compiled__made{n}():\n for _ in range(300): pass", names)
        names.pop(f"compiled__made{n}")()


async def task():
    for _ in range(10):
        await asyncio.sleep(0)


async def tasks():
    await asyncio.gather(task(), task(), task())


def threads():
    thread = threading.Thread(target=descend, args=(50,))
    thread.start()
    thread.join()


def run(end):
    while time.monotonic() < end:
        run__calls()
        run__generators()
        run__exceptions()
        run__recursion()
        run__objects()
        run__compiled()


def main(seconds):
    child = os.fork()
    for _ in range(2):
        threading.Thread(target=run, args=(float("inf"),), daemon=True).start()
    sys.setswitchinterval(0.0005)
    run(time.monotonic() + seconds)
    for _ in range(5):
        asyncio.run(tasks())
        threads()
    if child:
        print(os.waitpid(child, 0)[1])


main(float(sys.argv[1]))
