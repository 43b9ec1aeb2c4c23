"""Uses all of the package sonde, and prints what decorated code does, which no profiler changes.

Each `sonde.mark("in NAME")` is made where exactly the regions NAME, joined by /, are open.
"""

import asyncio
import functools
import inspect
import pickle
import threading
import types

import sonde


@sonde.region
def countdown(n):
    """Recurses."""
    return n and countdown(n - 1)


@sonde.region("naïve <b>'name'</b>")
def fails():
    raise KeyError("meant")


class Model:
    @sonde.region
    def step(self):
        sonde.mark("in Model.step")

    @sonde.region
    @classmethod
    def make(cls):
        return cls()


@sonde.region
@functools.cache
def cached():
    return 1


@sonde.region
def echo():
    with sonde.region("held"):
        try:
            print("sent", (yield 1))
            sonde.mark("in echo/held")
            yield 2
        except ValueError as error:
            yield error.args
    sonde.mark("in echo")
    return "returned"


@sonde.region
def closed_early():
    try:
        yield
    finally:
        sonde.mark("in closed_early")


@sonde.region
@types.coroutine
def give_way():
    yield


async def task(name):
    with sonde.region("waiting"):
        await give_way()
        sonde.mark(f"in {name}/waiting")
    return name


@sonde.region
async def cancelled():
    try:
        await asyncio.Event().wait()
    finally:
        sonde.mark("in cancelled")


@sonde.region
async def stream():
    try:
        print("sent", (yield 1))
        sonde.mark("in stream")
        yield 2
    except ValueError as error:
        yield error.args
    finally:
        await asyncio.sleep(0)
        print("stream closed")


async def main(unfinished):
    print(await asyncio.gather(*(sonde.region(name)(task)(name) for name in "ab")))
    waiter = asyncio.ensure_future(cancelled())
    await asyncio.sleep(0)
    sonde.mark("in ")
    waiter.cancel()
    print(await asyncio.gather(waiter, return_exceptions=True))
    items = stream()
    print(await items.asend(None), await items.asend("x"), await items.athrow(ValueError(3)))
    sonde.mark("in ")
    print([item async for item in items], await unfinished.asend(None))


print(countdown(4), countdown.__doc__, inspect.signature(countdown))
print(pickle.loads(pickle.dumps(countdown)) is countdown, cached(), hasattr(cached, "cache_info"))
print(inspect.isgeneratorfunction(echo), inspect.iscoroutinefunction(cancelled))
print(inspect.isasyncgenfunction(stream))
for attempt in (fails, lambda: sonde.region(3), lambda: sonde.region(Model)):
    try:
        attempt()
    except (KeyError, TypeError) as error:
        print(repr(error))

threads = [threading.Thread(target=Model.make().step) for _ in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()

generator = echo()
print(next(generator), generator.send("x"), generator.throw(ValueError(3)))
sonde.mark("in ")
try:
    next(generator)
except StopIteration as stop:
    print(stop.value)
generator = closed_early()
next(generator)
generator.close()
left_to_the_loop = stream()
asyncio.run(main(left_to_the_loop))

for value in (3, 0.5, 2):
    sonde.counter("loss", value)
    sonde.progress("batch")
sonde.pause()
with sonde.region("paused"):
    sonde.mark("paused")
sonde.resume()
with sonde.region("resumed"):
    sonde.mark("in resumed")
