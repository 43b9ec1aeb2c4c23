"""OTF2 archives, as otf2-print reads them."""

import os
import re
import resource
from collections import Counter, namedtuple

from mpis import MPICH, OPEN_MPI
from support import PROGRAMS, execute, need, succeed

Record = namedtuple("Record", "kind id time text")


class Archive:
    """Reading one also checks that it is valid, and that regions and requests are balanced."""

    def __init__(self, path):
        anchor = path if path.suffix == ".otf2" else path / "traces.otf2"
        result = execute([need("otf2-print"), "-Werror", "-A", anchor])
        assert (result.returncode, result.stderr) == (0, "")
        text = re.sub(r"\n +ADDITIONAL ATTRIBUTES:", "", result.stdout)
        self.definitions, _, events = text.partition("=== Events")
        self.events = [
            Record(kind, int(location), int(time), rest)
            for kind, location, time, rest in re.findall(
                r"^(\w+) +(\d+) +(\d+) *(.*)", events, re.M
            )
        ]
        self.check_balance()

    def check_balance(self):
        regions, requests = {}, set()
        for kind, location, _, text in self.events:
            if kind.endswith("ENTER"):
                regions.setdefault(location, []).append(text.split('"')[1])
            elif kind.endswith("LEAVE"):
                assert regions[location].pop() == text.split('"')[1]
            elif request := re.search(r"(?:(?<!Bytes )Request|Matching|Matching Id): (\d+)", text):
                requests ^= {(location, request[1])}
        assert not any(regions.values()) and not requests

    def defined(self, kind, pattern):
        return re.findall(rf"^{kind} .*?{pattern}", self.definitions, re.M)

    def count(self, kind, *fields):
        """The records of a kind, by their location's group and the values of these fields."""
        groups = dict(re.findall(r'^LOCATION +(\d+) .*Group: "(.*)"', self.definitions, re.M))
        return Counter(
            (groups[str(event.id)], *(value_of(field, event.text) for field in fields))
            for event in self.events
            if event.kind == kind
        )

    def entered(self):
        return Counter(e.text.split('"')[1] for e in self.events if e.kind.endswith("ENTER"))


def value_of(field, text):
    quoted, plain = re.search(rf'\b{field}: (?:"(.*?)"|(\w+))', text).groups()
    return quoted if plain is None else int(plain) if plain.isdigit() else plain


def export(run, *options, format="otf2-regions"):
    return Archive(run.export("--format", format, *options))


def test_known_exchanges(sonde, build):
    run = sonde.run(build("exchange_model.c"), "known", flags=["--output-format=otf2"])
    archive = Archive(run.folder / "traces.otf2")
    message = ("Communicator", "Tag", "Length")
    source = (PROGRAMS / "exchange_model.c").read_text()
    line = source.partition("the team's line")[0].count("\n") + 1

    assert archive.count("MPI_SEND", "Receiver", *message) == {("Rank 3", 1, "world", 5, 8): 1000}
    assert archive.count("MPI_RECV", "Sender", *message) == {("Rank 3", 1, "world", 5, 3): 10003}
    assert archive.entered() == {
        "send": 1000,
        "wait for all": 1,
        "test": 2,
        f"team exchange_model.c:{line}": 1,
        "into a pause": 1,
    }
    assert archive.defined("LOCATION_GROUP", 'Name: "(.*?)"') == [f"Rank {n}" for n in range(4)]
    assert archive.defined("REGION", r'"send".*Role: (\w+), Paradigm: "?(\w+)') == [
        ("POINT2POINT", "MPI")
    ]
    assert "Peak memory" in archive.defined("METRIC_MEMBER", 'Name: "(.*?)"')
    assert any(f'exchange_model.c:{line}"' in e.text for e in archive.events if "SOURCE" in e.text)

    # The window begins among the sends, and ends before the receives do.
    sends = [event.time for event in archive.events if event.kind == "MPI_SEND"]
    start, end = (event.time for event in archive.events if '"wait for all"' in event.text)
    first, last = sends[500], (start + end) // 2
    part = export(run, "--from", f"{first / 1e9:.9f}", "--to", f"{last / 1e9:.9f}")

    assert all(first - 1 <= event.time <= last + 1 for event in part.events)
    assert part.entered()["wait for all"] == 1 and not part.count("MPI_RECV")
    assert sum(time > first for time in sends) <= part.count("MPI_SEND")[("Rank 3",)]
    assert part.count("MPI_SEND")[("Rank 3",)] <= sum(time >= first - 1 for time in sends)


def test_samples_are_calling_contexts(sonde, build):
    flags = ["--use-cycle-counter=off", "--output-format=none", "--sampling-freq=1000"]
    run = sonde.run(build("exchange_model.c"), "late", flags=flags)
    archive, plain = export(run, format="otf2"), export(run)
    samples = archive.count("CALLING_CONTEXT_SAMPLE", "Interrupt Generator")

    assert samples["exchange_model " + str(run.report["processes"][0]["pid"]), "CPU samples"] > 0
    assert "main" in archive.defined("REGION", 'Name: "(.*?)".*SAMPLING')
    assert archive.entered() == plain.entered() == {"spin": 1}
    assert not archive.count("ENTER") and not plain.defined("CALLING_CONTEXT", "")


def test_gpu_work_is_on_accelerator_locations(sonde, build):
    flags = ["--use-cycle-counter=off", "--rocm=hip,kernel,memory", "--output-format=otf2"]
    run = sonde.run(build("gpu_model.c"), flags=flags)
    archive = export(run)
    on_gpus = {k: n for k, n in archive.count("ENTER", "Region").items() if k[0].startswith("GPU")}

    assert sum(n for (_, name), n in on_gpus.items() if name == "step(float*)") == 3
    assert archive.defined("LOCATION_GROUP", 'Name: "(.*?)".*ACCELERATOR') == ["GPU 0", "GPU 1"]


def test_many_events_take_little_memory_and_nothing_is_replaced(sonde, build, scratch):
    run = sonde.run(build("exchange_model.c"), "send", 200000, flags=["--output-format=none"])
    command = [sonde.path, "export", run.output, "--format", "otf2", "-o"]
    (scratch / "mine").mkdir()
    (scratch / "mine" / "notes").write_text("kept")

    def peak_kb(*words):
        return int(execute([need("time"), "-f", "%M", *command, *words]).stderr)

    # Its 800,000 events take 38 MB in the sort.
    assert peak_kb("big.otf2") < peak_kb("empty.otf2", "--to", "0.000001") + 20000
    succeed([need("otf2-print"), "-Werror", "--silent", "big.otf2"])

    for path, named in [("big.otf2", "big.otf2"), ("mine.otf2", "mine")]:
        result = execute([*command, path])
        assert result.returncode == 2 and f"./{named} exists" in result.stderr
    assert [path.name for path in (scratch / "mine").iterdir()] == ["notes"]
    assert not list(scratch.glob("*.part-*"))


def test_refusals(sonde, build, scratch):
    def refusal(run, *words, **options):
        result = execute([sonde.path, "export", run.output, "--format", "otf2", *words], **options)
        assert result.returncode == 2
        return result.stderr

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    model = build("exchange_model.c")
    run = sonde.run(model, "send", 100, flags=["--output-format=none"])
    folded = sonde.run(model, "send", 1, flags=["--trace=off", "--keep-timeline=off"])

    assert "with -o" in refusal(run)
    assert "cannot write in full" in refusal(run, "-o", "full", preexec_fn=limit_files)
    assert not list((scratch / "full").iterdir())
    assert "an OTF2 archive" in refusal(folded, "-o", "folded")
    assert not (scratch / "folded").exists()


def test_without_the_library_only_this_format_is_off(sonde, build, scratch):
    soname = re.search(r"lib(otf2|open-trace)\S+", succeed(["ldd", need("otf2-print")]))[0]
    (scratch / soname).touch()
    broken = {**os.environ, "LD_LIBRARY_PATH": str(scratch)}
    run = sonde.run(build("exchange_model.c"), "send", 1, env=broken)
    result = execute([sonde.path, "export", run.output, "--format=otf2", "-o", "x"], env=broken)

    assert run.calls == {"send": 1} and run.trace.exists()
    assert result.returncode == 2 and "cannot load libotf2" in result.stderr
    assert "cannot load libotf2" in succeed([sonde.path, "doctor"], env=broken)


def test_rocprofv3_writes_it(sonde, build, scratch):
    command = [sonde.prefix / "bin" / "rocprofv3", "-f", "otf2", "-o", "app", "--"]
    succeed([*command, build("exchange_model.c"), "send", 1])

    assert Archive(scratch / "app_results.otf2").count("PROGRAM_END").total() == 1


def test_a_persistent_collective_is_not_given_another_operation(sonde, build):
    program = MPICH.build(build, "mpi/traffic.c")
    command = [*MPICH.launcher(3), program, "persistent_collectives"]
    run = sonde.run(*command, flags=["--output-format=otf2"])

    assert run.calls["MPI_Start"] == 6
    assert not Archive(run.folder / "traces.otf2").count("NON_BLOCKING_COLLECTIVE_COMPLETE")


def test_real_mpi(sonde, build):
    program = OPEN_MPI.build(build, "otf2_traffic.c")
    run = sonde.run(*OPEN_MPI.launcher(3), program, flags=["--output-format=otf2"])
    archive = Archive(run.folder / "traces.otf2")
    ranks = [(f"Rank {n}", n, (n + 1) % 3, (n - 1) % 3) for n in range(3)]

    assert archive.count("MPI_ISEND", "Receiver", "Tag", "Length") == {
        (name, after, 7, 10 + rank): 5 for name, rank, after, _ in ranks
    }
    assert archive.count("MPI_IRECV", "Sender", "Tag", "Length") == {
        (name, before, 7, 10 + before): 5 for name, _, _, before in ranks
    }
    # This communicator has the ranks in reverse.
    assert archive.count("MPI_SEND", "Receiver", "Tag", "Length") == {("Rank 0", 0, 9, 20): 1}
    assert archive.count("MPI_RECV", "Sender", "Tag", "Length") == {("Rank 2", 2, 9, 20): 1}
    assert archive.count("MPI_COLLECTIVE_END", "Operation", "Root", "Sent", "Received") == {
        ("Rank 0", "BCAST", 0, 0, 30): 1,
        ("Rank 1", "BCAST", 0, 0, 30): 1,
        ("Rank 2", "BCAST", 0, 30, 0): 1,
        **{(name, "ALLREDUCE", "NONE", 40, 40): 1 for name, *_ in ranks},
        **{(name, "CREATE_HANDLE", "NONE", 0, 0): 2 for name, *_ in ranks},
    }
    assert archive.count("NON_BLOCKING_COLLECTIVE_COMPLETE", "Operation") == {
        (name, "BARRIER"): 1 for name, *_ in ranks
    }
    assert archive.count("RMA_PUT", "Remote", "Bytes") == {(r[0], r[2], 50): 1 for r in ranks}
    assert archive.count("RMA_GET", "Remote", "Bytes") == {(r[0], r[3], 60): 1 for r in ranks}
    assert archive.count("IO_OPERATION_BEGIN", "Mode", "Bytes Request") == {
        (name, *access): 1 for name, *_ in ranks for access in [("WRITE", 80), ("READ", 70)]
    }
    assert export(run, "--ranks", "1").count("MPI_ISEND", "Receiver") == {("Rank 1", 2): 5}


def test_a_job_of_mostly_absent_ranks_is_refused(sonde):
    damaged = PROGRAMS.parent / "fuzz" / "inputs" / "recording" / "absent-ranks"
    result = execute([sonde.path, "export", damaged, "--format", "otf2", "-o", "archive"])

    assert result.returncode == 2 and "lacks over 16384 of them" in result.stderr
