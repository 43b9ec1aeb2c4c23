"""sonde stat: its flags, tables and regions, on the stand-in for AMD's SDK."""

import csv
import json
import os
import signal
import socket
from pathlib import Path

import pytest
from support import BUILD, ROOT, execute, finish, need_file, start, succeed, wait_until

WAVES = 4e6  # in a unit of work
WORK = ["sh", "-c", "printf x >> $STANDIN_WORK; sleep 0.15"]
GROUP = """SHORT For tests

EVENTSET
ROCM0 ROCP_SQ_WAVES
ROCM1 ROCP_SQ_WAVES_SAVED
ROCM2 ROCP_SE_NUM
ROCM3 ROCP_SQ_INSTS_VALU

METRICS
Waves ROCM0
Volume [MBytes] 1.0E-6*ROCM0*64
Share [%] ROCM1/2
Instructions per wave ROCM3/ROCM0
Engines ROCM2
Time [s] time

LONG
Made up.
"""


@pytest.fixture
def stat(sonde, scratch, amd_machine):
    (scratch / "TEST.txt").write_text(GROUP)
    (scratch / "tmp").mkdir()

    def run(*words, machine="MI210", launch=execute, **variables):
        environment = amd_machine(machine, TMPDIR=str(scratch / "tmp"), **variables)
        return launch([sonde.path, "stat", *words], env=environment)

    return run


def counted(stat, *words, **options):
    result = stat("-g", "./TEST.txt", "-o", "out.json", *words, **options)
    assert result.returncode == 0, result.stderr
    with open("out.json") as file:
        return json.load(file)


def by_name(items):
    return {item["name"]: item for item in items}


def rows_of(text):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]
    return {row[0]: row[1:] for row in rows if row and not row[0].startswith("--")}


def test_tables_for_one_gpu_leave_stdout_and_no_files(stat, scratch):
    result = stat("--rocmgroup", "./TEST.txt", "sh", "-c", f"echo out; {WORK[2]}")
    assert (result.returncode, result.stdout) == (0, "out\n")
    rows = rows_of(result.stderr)
    assert "CPU name:" in result.stderr
    assert "AMD Instinct MI210 (gfx90a)" in result.stderr
    assert rows["call count"] == ["1"]
    assert float(rows["Runtime [s]"][0]) >= 0.15
    assert rows["Event"] == ["Counter", "GPU 0"]
    assert rows["ROCP_SE_NUM"] == ["ROCM2", "8"]
    assert float(rows["Instructions per wave"][0]) == pytest.approx(100)
    assert "STAT" not in result.stderr
    assert not list((scratch / "tmp").iterdir())
    assert not (scratch / "sonde-output").exists()


def test_statistics_add_only_what_adds_up(stat, build):
    result = stat("-R", "./TEST.txt", build("stat_regions.c"), "named", machine="MI300A")
    rows = rows_of(result.stderr)
    assert rows["ROCP_SQ_WAVES STAT"] == ["4000000", "0", "4000000", "1000000"]
    assert rows["ROCP_SQ_WAVES_SAVED STAT"] == ["384", "96", "96", "96"]
    assert rows["ROCP_SE_NUM STAT"] == ["-", "24", "24", "24"]
    assert rows["Waves STAT"][0] == "4000000"
    assert rows["Volume [MBytes] STAT"] == ["256", "0", "256", "64"]
    assert rows["Share [%] STAT"] == ["-", "48", "48", "48"]
    assert rows["Engines STAT"] == ["-", "24", "24", "24"]
    assert rows["Instructions per wave"] == ["100", "-", "-", "-"]
    assert rows["Instructions per wave STAT"] == ["-", "100", "100", "100"]
    [reason] = [line for line in result.stderr.splitlines() if "has no value" in line]
    assert "Instructions per wave" in reason
    assert "GPUs 1, 2, 3" in reason
    assert "divides by ROCP_SQ_WAVES" in reason


def test_a_ratio_has_no_sum_whatever_its_unit(stat):
    metrics = "Size [bytes] ROCM3/ROCM1\nMean [B] ROCM3/(1+ROCM1)\nTotal [B] ROCM3/2+ROCM1\n"
    Path("TEST.txt").write_text(GROUP.replace("METRICS\n", "METRICS\n" + metrics))
    rows = by_name(counted(stat, *WORK, machine="MI300A")["regions"][0]["metrics"])
    assert [rows[name]["sum"] for name in ("Size", "Mean", "Total")] == [None, None, 2e8 + 384]


def test_a_reason_that_regions_share_is_given_once(stat, build):
    result = stat("-g", "./TEST.txt", build("stat_regions.c"), "phases", machine="MI300A")
    reasons = [line for line in result.stderr.splitlines() if "has no value" in line]
    assert "in region main and " in reasons[0]
    assert len(reasons) <= 2  # GPU 0 may have been idle around `brief`


def test_json_of_chosen_gpus(stat, build):
    report = counted(stat, "-I", "0,2", build("stat_regions.c"), "named", machine="MI300A")
    assert report["schema"] == 1
    assert [(gpu["index"], gpu["name"]) for gpu in report["devices"]] == [
        (0, "AMD Instinct MI300A"),
        (2, "AMD Instinct MI300A"),
    ]
    [main] = report["regions"]
    assert (main["name"], main["calls"]) == ("main", 1)
    assert (main["events"][0]["counter"], main["events"][0]["values"]) == ("ROCM0", [WAVES, 0])
    metrics = by_name(main["metrics"])
    assert (metrics["Volume"]["unit"], metrics["Volume"]["values"]) == ("MBytes", [256, 0])
    assert metrics["Instructions per wave"]["values"] == [100, None]
    assert metrics["Instructions per wave"]["why"][1]


def test_regions_count_overlapping_calls_once(stat, build):
    report = counted(stat, "--interval", "2ms", build("stat_regions.c"), "phases")
    regions = by_name(report["regions"])
    assert {name: region["calls"] for name, region in regions.items()} == {
        "main": 1,
        "solve": 2,
        "shared": 4,
        "brief": 1000,
    }
    assert list(regions) == ["main", "solve", "shared", "brief"]
    for name, units in [("main", 8), ("solve", 4), ("shared", 3)]:
        assert regions[name]["events"][0]["values"] == [pytest.approx(units * WAVES, rel=0.1)]
    parts = sum(regions[name]["runtime_s"] for name in ("solve", "shared"))
    assert 0.6 <= parts <= regions["main"]["runtime_s"] - 0.2
    assert regions["main"]["resolved"]
    assert not regions["brief"]["resolved"]
    assert "too short to resolve" in regions["brief"]["remarks"][0]


def test_more_calls_than_are_kept_in_memory(stat, build):
    main, step = counted(stat, build("stat_regions.c"), "endless")["regions"]
    assert step["calls"] == 1200000
    assert 0 < step["runtime_s"] < main["runtime_s"]
    assert by_name(step["metrics"])["Time"]["values"] == [pytest.approx(step["runtime_s"])]
    assert len(step["remarks"]) == 1


def test_roctx_regions_and_ranges(stat, standin_rocm):
    regions = counted(stat, standin_rocm / "rocm_user", "everything")["regions"]
    assert [(region["name"], region["calls"]) for region in regions] == [
        ("main", 1),
        ("across threads", 1),
        ("step", 1),
    ]


def test_region_that_ends_before_its_kernels(stat, build, standin_rocm):
    source = ROOT / "tests" / "standins" / "rocm_register.c"
    register = build(source, "-shared", "-fPIC", name="librocprofiler-register.so")
    program = standin_rocm / "late_work"
    program.hardlink_to(build("stat_late_work.c", register))
    regions = by_name(counted(stat, "-m", program)["regions"])
    late = {name for name in regions if any("ended before" in r for r in regions[name]["remarks"])}
    assert {"waits", "range that waits"} < set(regions)
    assert late == {"hurries", "range that hurries"}


def test_likwid_markers(stat, build, prefix):
    library = f"-L{prefix}/lib", "-lsonde-likwid", f"-Wl,-rpath,{prefix}/lib"
    program = build("likwid_markers.c", "-DLIKWID_NVMON", "-DLIKWID_ROCMON", *library)
    regions = counted(stat, "-m", program, "threads")["regions"]
    assert [(region["name"], region["calls"]) for region in regions] == [
        ("main", 1),
        ("first", 1),
        ("second", 1),
        ("step", 200),
    ]


def test_names_stay_text(stat, build):
    names = ['a,"b"', "\x1b[2J\nx", "main", "größe"]
    program = [build("stat_regions.c"), "named", *names]
    assert stat("-g", "./TEST.txt", "-O", "--keep", "kept", "-o", "out", *program).returncode == 0
    with open("out", newline="") as file:
        rows = list(csv.reader(file))
    assert {len(row) for row in rows} == {5}
    assert ["TABLE", 'Region a,"b"', "Group 1 Raw", "TEST", "4"] in rows
    assert ["ROCP_SQ_WAVES", "ROCM0", "4000000", "", ""] in rows
    assert stat("--recording", "kept", "-O").stdout == Path("out").read_text()
    assert "\x1b" not in stat("--recording", "kept").stdout
    report = json.loads(stat("--recording", "kept", "--format", "json").stdout)
    assert [region["name"] for region in report["regions"]] == [
        "main",
        *names[:2],
        "main (marked)",
        "größe",
    ]


def test_timeline_adds_up_to_the_total(stat, build):
    program = build("stat_regions.c"), "named"
    result = stat("-g", "SQ_WAVES:ROCM0", "-t", "30ms", "--keep", "kept", "-o", "-", *program)
    lines = [line.split() for line in result.stdout.splitlines() if not line.startswith("#")]
    assert {tuple(line[:3]) for line in lines} == {("1", "1", "1")}
    assert [float(line[3]) for line in lines[:3]] == [0.03, 0.06, 0.09]
    assert sum(float(line[4]) for line in lines) == pytest.approx(WAVES)
    steps = json.loads(stat("--recording", "kept", "-t", "30ms", "--format=json").stdout)[
        "timeline"
    ]
    assert len(steps) == len(lines)
    assert "shorter than" in stat("--recording", "kept", "-t", "2ms").stdout
    assert sum(step["events"][0]["values"][0] for step in steps) == pytest.approx(WAVES)


def test_timeline_is_printed_while_the_program_runs(sonde, amd_machine):
    work = "printf x >> $STANDIN_WORK"
    script = f"{work}; until grep -q '^1 ' lines; do sleep 0.02; done; {work}; sleep 0.05"
    command = [sonde.path, "stat", "-g", "SQ_WAVES:ROCM0", "-t", "30ms", "sh", "-c", script]

    execute(["sh", "-c", 'exec "$@" 2> lines', "sh", *command], env=amd_machine("MI210"))

    heading, *lines = [line.split() for line in Path("lines").read_text().splitlines()]
    assert heading[0] == "#"
    ends = [float(line[3]) for line in lines[:-1]]
    assert ends == pytest.approx([0.03 * step for step in range(1, len(lines))])
    assert sum(float(line[4]) for line in lines) == pytest.approx(2 * WAVES, 1e-3)


def test_a_running_timeline_does_not_show_dead_counters_as_zero(stat):
    result = stat("-g", "SQ_WAVES:ROCM0", "-t", "100ms", "-S", "800ms", machine="RX6900XT")
    assert {line.split()[4] for line in result.stdout.splitlines() if line[0] != "#"} == {"-"}


def test_a_stale_tmpdir_loses_nothing(sonde, amd_machine):
    # More values than are kept in memory.
    script = "echo $TMPDIR; for i in $(seq 40); do printf x >> $STANDIN_WORK; sleep 0.005; done"
    command = [sonde.path, "stat", "-g", "MEM", "--interval", "1ms", "sh", "-c", script]

    result = execute(command, env=amd_machine("MI300X", TMPDIR="/no/such/folder"))

    assert (result.returncode, result.stdout) == (0, "/no/such/folder\n"), result.stderr
    assert rows_of(result.stderr)["TA_TA_BUSY"][1] == str(40 * 468017431161)


def test_counters_that_read_zero_are_unavailable(stat):
    result = stat("-g", "SQ_WAVES:ROCM0,SE_NUM:ROCM1", *WORK, machine="RX6900XT")
    assert rows_of(result.stderr)["SQ_WAVES"] == ["ROCM0", "unavailable"]
    assert sum(line.startswith("unavailable:") for line in result.stderr.splitlines()) == 1
    result = stat("-g", "MEM", "-O", *WORK, machine="RX6900XT")
    assert ["Memory unit busy [%]", "-", "", "", ""] in csv.reader(result.stderr.splitlines())


def test_missing_permission_is_one_line(stat):
    result = stat("-g", "./TEST.txt", *WORK, machine="MI300X", STANDIN_LOCK="1")
    assert sum("PERFMON" in line for line in result.stderr.splitlines()) == 1


def test_status_and_signals_pass_through(stat, scratch):
    result = stat("-g", "./TEST.txt", "-o", "%h.csv", "--", "sh", "-c", "exit 7")
    assert result.returncode == 7
    assert (scratch / f"{socket.gethostname()}.csv").read_text().startswith("STRUCT,Info,")
    process = stat("-g", "./TEST.txt", "sh", "-c", ": > up; exec sleep 60", launch=start)
    wait_until((scratch / "up").exists)
    os.kill(process.pid, signal.SIGTERM)
    result = finish(process)
    assert result.returncode == -signal.SIGTERM
    assert "Region Info" in result.stderr
    assert stat("-g", "./TEST.txt", "./absent").returncode == 127
    assert not list((scratch / "tmp").iterdir())


def test_ranks_on_a_node_share_one_set_of_tables(stat):
    program = "sh", "-c", ": > up$PMIX_RANK; until [ -e up0 -a -e up1 ]; do sleep 0.02; done"
    job = {"PMIX_NAMESPACE": f"stat{os.getpid()}", "PALS_LOCAL_SIZE": "2"}
    ranks = [stat("-g", "./TEST.txt", *program, launch=start, PMIX_RANK=r, **job) for r in "01"]
    results = [finish(rank) for rank in ranks]
    assert [result.returncode for result in results] == [0, 0]
    assert sum(result.stderr.count("Region Info") for result in results) == 1


def test_many_nodes_are_read_before_their_files_go(stat, scratch):
    succeed([need_file(BUILD / "tests/unit/write_ranks_run"), "others", 70, 1, 1])
    # These sort first, so the file with the counts is one that cannot stay open.
    arrive = "for file in others/*; do mv $file $(echo $TMPDIR/*)/+${file#*/}; done"
    report = counted(stat, "sh", "-c", f"{arrive}; {WORK[2]}")
    regions = by_name(report["regions"])
    assert report["unavailable"] == []
    assert regions["solve"]["calls"] == 70
    assert by_name(regions["main"]["events"])["ROCP_SQ_WAVES"]["values"] == [WAVES]
    assert not list((scratch / "tmp").iterdir())


def test_counts_with_no_program(stat):
    report = json.loads(stat("-g", "./TEST.txt", "-S", "50ms", "--format", "json").stdout)
    assert report["regions"][0]["runtime_s"] >= 0.05


def test_lists(stat):
    groups = json.loads(stat("-a", "--format", "json", machine="NONE").stdout)["groups"]
    assert {"MEM", "FLOPS_DP", "POWER"} <= {group["name"] for group in groups}
    assert "gfx90a" in rows_of(stat("-a").stdout)["MEM"][0]
    assert {"SQ_WAVES", "TCC_HIT"} <= set(rows_of(stat("-e").stdout))
    assert set(rows_of(stat("-E", "grbm").stdout)) == {"name", "GRBM_COUNT", "GRBM_GUI_ACTIVE"}
    assert "Instructions per wave = ROCM3/ROCM0" in stat("-H", "-g", "./TEST.txt").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "no group"),
        ("-g MEN", "did you mean MEM"),
        ("-g SQ_WAVS:ROCM0", "SQ_WAVES"),
        ("-g MEM -C 0", "-C is not supported"),
        ("-g MEM -T 2s", "-T is not supported"),
        ("-g MEM -g UTIL", "two groups"),
        ("-g MEM -t 3min", "such as 2s"),
        ("-g MEM --format jsn", "did you mean json"),
        ("-g MEM -o absent/out", "absent/out"),
        ("-gMEM -C0", "-C is not supported"),
        ("\N{EN DASH}g MEM", "typographic dash"),
        ("-g MEM -o /dev/fd/9", "named pipe"),
        ("-g MEM --keep TEST.txt", "give --keep another folder"),
        ("-g MEM -S 1s", "no program"),
        ("-g MEM -I 5", "GPU"),
        ("--recording kept", "drop the program"),
    ],
)
def test_mistakes_stop_before_the_program(stat, scratch, words, message):
    result = stat(*words.split(), "touch", "ran")
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert not (scratch / "ran").exists()
    assert not list((scratch / "tmp").iterdir())


def test_recording_without_counters(stat, sonde):
    result = stat("--recording", sonde.run("true").output)
    assert result.returncode == 2
    assert "no counters" in result.stderr
