"""Random runs, from fixed seeds: other programs find in each export what was put in the run."""

import json
import random
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing

import pytest
import test_pprof
import test_timemory
from support import BUILD, need_file, query
from test_otf2 import Archive

WRITER = BUILD / "tests/unit/write_idle_run"
US = 1000
THREADS, REGIONS, KERNEL, FRAMES = (1, 2), range(1, 9), 9, range(1, 40)


class RandomRun:
    """Regions that nest and recurse, samples, and kernels. Times are whole microseconds."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = [f"label {label} 0 region{label}" for label in REGIONS]
        self.lines.append(f"label {KERNEL} 3 kernel")
        self.stacks = {0: ()}
        self.calls, self.region_ns, self.sampled_ns = Counter(), Counter(), Counter()
        self.kernel_ns = self.now = 0
        self.open = {thread: [] for thread in THREADS}
        for frame in FRAMES:
            caller, name = self.random.randrange(frame), f"f{self.random.randrange(12)}"
            self.stacks[frame] = (*self.stacks[caller], name)
            self.lines.append(f"frame {frame} {caller} {frame} {name} /job/a.c")
        for _ in range(1500):
            act = self.random.choice([self.push, self.pop, self.pop, self.sample, self.work])
            act(self.random.choice(THREADS), self.pass_time())
        for thread in THREADS:
            while self.open[thread]:
                self.pop(thread, self.pass_time())
        self.lines.append(f"end {self.now}")

    def pass_time(self):
        ns = US * self.random.choice([1, 7, 300, 20_000])
        self.now += ns
        return ns

    def push(self, thread, _):
        for label in self.random.choices(REGIONS, k=self.random.randrange(1, 3)):
            self.open[thread].append((f"region{label}", self.now))
            self.lines.append(f"push {thread} {self.now} {label}")

    def pop(self, thread, _):
        if self.open[thread]:
            name, start = self.open[thread].pop()
            self.calls[name] += 1
            self.region_ns[name] += self.now - start
            self.lines.append(f"pop {thread} {self.now}")

    def sample(self, thread, ns):
        frame = self.random.choice(FRAMES)
        self.sampled_ns[self.stacks[frame]] += ns
        self.lines.append(f"sample {thread} {self.now} {frame} {ns}")

    def work(self, _, ns):
        self.kernel_ns += ns
        self.lines.append(f"work {self.now - ns} {self.now} {KERNEL}")


def column(rows, index):
    return {row[0]: int(row[index]) for row in rows}


@pytest.mark.parametrize("seed", [1, 2])
def test_every_export_has_the_totals_of_the_run(sonde, seed):
    known, run = RandomRun(seed), sonde.new_run()
    (run.output / "run").mkdir(parents=True)
    command = [need_file(WRITER), run.folder / "node.sonde", "1000000", "0"]
    subprocess.run(command, input="\n".join(known.lines), text=True, check=True)
    own_ns = Counter()
    for stack, ns in known.sampled_ns.items():
        own_ns[stack[-1]] += ns

    assert {name: run.calls[name] for name in known.calls} == known.calls
    assert test_pprof.added_up(run.report, "self_s") == own_ns
    assert {tuple(stack): round(s * 1e6) * US for stack, s in run.stacks()} == known.sampled_ns
    assert test_pprof.flat(test_pprof.top(run.export("--format", "pprof"), "cpu")) == own_ns

    (slices,) = query(run.export(), "select name, count(*), sum(dur) from slice group by name")
    assert known.calls.items() <= column(slices, 1).items()
    assert {**known.region_ns, "kernel": known.kernel_ns}.items() <= column(slices, 2).items()

    with closing(sqlite3.connect(run.export("--format", "rocpd"))) as database:
        regions = database.execute(
            "select name, count(*), sum(end - start) from regions"
            " where name glob 'region?' group by name"
        ).fetchall()
        (kernel_ns,) = database.execute("select sum(end - start) from kernels").fetchone()
    assert (column(regions, 1), column(regions, 2)) == (known.calls, known.region_ns)
    assert kernel_ns == known.kernel_ns

    assert known.calls.items() <= Archive(run.export("--format", "otf2-regions")).entered().items()

    laps = Counter()
    for path in test_timemory.export(run).glob("wall_clock-*.json"):
        for row in json.loads(path.read_text())["timemory"]["wall_clock"]["ranks"][0]["graph"]:
            laps[row["prefix"][-len("region1") :]] += row["entry"]["laps"]
    assert known.calls.items() <= laps.items()
