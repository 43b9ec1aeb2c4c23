"""Drives sonde._native through all that could unbalance its regions. Prints what it counted."""

import asyncio
import contextlib
import cProfile
import gc
import json
import os
import pstats
import sys
import threading
import weakref

from sonde import _native as native

facts = {"asked": []}


def choose(name, file, line):
    facts["asked"].append(name)
    short = name.rpartition(".")[2]
    if line == 0:
        return name if short in ("sorted", "get") else native.SKIP
    if file != __file__ or short == "skipped" or short.startswith("<"):
        return native.SKIP
    return {"pruned": native.PRUNE, "labelled": f"labelled{native.ARGUMENTS}!"}.get(name, name)


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


class Model:
    def forward(self):
        pass

    @staticmethod
    def build():
        pass

    def __repr__(self):
        raise AssertionError("the program's code ran")


class Table(dict):
    pass


def three():
    yield from range(3)


def catches():
    try:
        yield
    except KeyError:
        yield


def fails(depth):
    if depth:
        fails(depth - 1)
    raise KeyError


async def task():
    await asyncio.sleep(0)


async def tasks():
    await asyncio.gather(task(), task())


def bottomless():
    bottomless()


def under_skipped():
    pass


def skipped():
    under_skipped()


def under_pruned():
    pass


def pruned():
    under_pruned()


def hides(depth):
    if depth:
        native.hide_calls()
        hides(depth - 1)
        native.show_calls()
        after_hiding()


def after_hiding():
    pass


def labelled(n, text, model, *rest):
    watched = weakref.ref(model)
    del model
    yield watched()


def key(item):
    return item


def calls_c():
    sorted([2, 1], key=key)
    Table().get(1)
    with contextlib.suppress(TypeError):
        sorted(1)


def opens():
    native.push("straddle")


def in_straddle():
    pass


def closes():
    native.pop("straddle")


def collects():
    gc.collect()


def in_thread():
    pass


def in_child():
    pass


def forks():
    if child := os.fork():
        os.waitpid(child, 0)
    return child


def waits(is_waiting, may_go):
    is_waiting.set()
    may_go.wait()


def early_thread(may_go):
    may_go.wait()
    in_thread()


def starts():
    native.start_tracing(choose, c_calls=True)


def stops():
    native.stop_tracing()


def untraced():
    pass


def beside_cprofile():
    pass


def under_debugger():
    pass


def alone():
    pass


def one_thread():
    for _ in range(2):
        fib(10), Model().forward(), Model.build(), skipped(), pruned()
    list(three())
    generator = catches()
    next(generator), generator.throw(KeyError), list(generator)
    with contextlib.suppress(KeyError):
        fails(4)
    with contextlib.suppress(RecursionError):
        bottomless()
    asyncio.run(tasks())
    hides(2), calls_c(), collects()
    generator = labelled(3, "x", Model())
    facts["argument_was_freed"] = next(generator) is None
    list(generator)
    opens(), in_straddle(), closes()
    sys.settrace(lambda *event: facts.update(debugger_ran=True))
    under_debugger()
    sys.settrace(None)


def run_threads(*threads):
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


gc.disable()
# Perfetto reads 255 levels at most.
sys.setrecursionlimit(200)
may_start, is_waiting, may_end = (threading.Event() for _ in range(3))
early = threading.Thread(target=early_thread, args=(may_start,))
early.start()

starts()
one_thread()
may_start.set()
early.join()
run_threads(*(threading.Thread(target=in_thread) for _ in range(3)))
if not forks():
    in_child()
    os._exit(0)
late = threading.Thread(target=waits, args=(is_waiting, may_end))
late.start()
is_waiting.wait()
stops()
untraced()
may_end.set()
late.join()
facts["is_clean"] = not (sys.getprofile() or gc.callbacks or native.is_tracing())

# New filters bring back a function that the interpreter had stopped reporting.
native.start_tracing(
    lambda name, file, line: name if name in ("alone", "skipped", "untraced") else native.SKIP,
    all_threads=False,
    annotate=True,
)
alone(), skipped()
run_threads(threading.Thread(target=untraced))
native.stop_tracing(all_threads=False)

with cProfile.Profile() as profile:
    try:
        native.start_tracing(lambda name, *_: name if name == "beside_cprofile" else native.SKIP)
    except RuntimeError as error:
        facts["refusal"] = str(error)
    beside_cprofile()
    native.stop_tracing()
facts["cprofile_saw"] = [name for _, _, name in pstats.Stats(profile).stats]
print(json.dumps(facts))
