"""A script written for rocprof-sys, which needs no launcher."""

import os
import sys
import threading

import rocprofsys
from rocprofsys import user


def leaf():
    pass


def excluded():
    leaf()


@rocprofsys.noprofile()
def hidden():
    leaf()


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


@rocprofsys.profile()
def work():
    excluded()
    hidden()
    thread = threading.Thread(target=leaf)
    thread.start()
    thread.join()
    return fib(5)


@rocprofsys.profile()
def steps():
    yield
    yield


def hooked():
    excluded()


os.environ["ROCPROFSYS_PROFILE"] = os.environ["ROCPROFSYS_TRACE"] = "ON"
rocprofsys.config.exclude_functions = ["^excluded$"]
rocprofsys.config.restrict_modules = ["package_rocprofsys"]
assert not rocprofsys.is_initialized()
with user.region("outer"):
    assert work() == 5
assert rocprofsys.is_initialized()
for _ in steps():
    fib(3)

profiler = rocprofsys.profile()
profiler.runcall(leaf)
profiler.run("leaf()")
rocprofsys.profile.condition(lambda: False)
profiler.runcall(leaf)
rocprofsys.profile.condition(lambda: True)
user.stop_trace()
profiler.runcall(leaf)
user.start_trace()
user.stop_thread_trace()
profiler.runcall(leaf)
user.start_thread_trace()
rocprofsys.config.include_filename = rocprofsys.config.include_line = True
profiler.start()
leaf()
profiler.stop()
profiler.stop()

rocprofsys.config.include_filename = rocprofsys.config.include_line = False
rocprofsys.profiler_init()
sys.setprofile(rocprofsys.profiler_function)
hooked()
sys.setprofile(None)
rocprofsys.profiler_finalize()

user.push_region("last")
rocprofsys.finalize()
user.pop_region("last")
user.region("too late").runcall(work)
assert rocprofsys.is_finalized()
try:
    os.wait()
except ChildProcessError:
    print("no child")
