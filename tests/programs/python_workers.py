"""Starts workers in each usual way. Each writes its CPU time to FUNCTION.RANK.seconds."""

import multiprocessing
import os
import subprocess
import sys
import time


def spin() -> None:
    began = time.thread_time()
    while time.thread_time() - began < 0.12:
        sum(range(20000))
    used = time.thread_time() - began
    name = sys._getframe(1).f_code.co_name
    with open(f"{name}.{os.environ.get('RANK', 0)}.seconds", "w") as file:
        file.write(str(used))


def before_forks() -> None:
    spin()


def by_fork() -> None:
    spin()


def by_spawn() -> None:
    spin()


def by_forkserver() -> None:
    spin()


def by_subprocess() -> None:
    spin()


def exits_at_once() -> None:
    spin()
    os._exit(0)


def is_terminated(ready: int) -> None:
    spin()
    os.write(ready, b".")
    time.sleep(60)


def as_rank() -> None:
    spin()


def workers() -> None:
    before_forks()
    heard, ready = os.pipe()
    fork = multiprocessing.get_context("fork")
    started = [
        fork.Process(target=is_terminated, args=(ready,)),
        fork.Process(target=exits_at_once),
        fork.Process(target=by_fork),
        multiprocessing.get_context("spawn").Process(target=by_spawn),
        multiprocessing.get_context("forkserver").Process(target=by_forkserver),
    ]
    for worker in started:
        worker.start()
    subprocess.run([sys.executable, __file__, "by_subprocess"], check=True)
    os.read(heard, 1)
    started[0].terminate()
    for worker in started:
        worker.join()
    print(*(worker.exitcode for worker in started))


def as_torchrun() -> None:
    # The real one spends seconds on its imports.
    while time.thread_time() < 0.4:
        sum(range(20000))
    job = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "TORCHELASTIC_RUN_ID": "none"}
    ranks = [
        subprocess.Popen(
            [sys.executable, "-u", __file__, "as_rank"],
            env={**os.environ, **job, "RANK": rank, "LOCAL_RANK": rank},
            start_new_session=True,
        )
        for rank in "01"
    ]
    print(*(rank.wait() for rank in ranks))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
