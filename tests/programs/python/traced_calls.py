"""Makes known numbers of calls, in every way that Python can enter and leave a function."""

import asyncio
import atexit
import math
import multiprocessing
import sys
import threading


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def leaf():
    return math.sqrt(2)


def branch(times):
    for _ in range(times):
        leaf()


class Shape:
    def area(self):
        return 1


def fail(depth):
    return fail(depth - 1) if depth else 1 / 0


def numbers():
    yield from range(3)


async def task():
    await asyncio.sleep(0)


def in_thread():
    pass


def at_exit():
    pass


def in_fork():
    pass


def in_spawn():
    pass


def in_forkserver():
    pass


def repeat(function, times):
    for _ in range(times):
        function()


def main():
    fib(10)
    branch(7)
    Shape().area()
    for _ in range(2):
        try:
            fail(2)
        except ZeroDivisionError:
            continue
    list(numbers())
    asyncio.run(task())
    atexit.register(at_exit)
    workers = [threading.Thread(target=repeat, args=(in_thread, 5)) for _ in range(3)]
    for method in sys.argv[1:]:
        process = multiprocessing.get_context(method).Process
        workers.insert(0, process(target=repeat, args=(globals()[f"in_{method}"], 11)))
    for worker in workers:
        worker.start()
        worker.join()
        assert not getattr(worker, "exitcode", 0)


if __name__ == "__main__":
    main()
