"""Walks the table of settings: each works, is not needed, or warns that it is not supported."""

import ast
import csv
import functools
import json
import os
import re
import sqlite3
from pathlib import Path

import pytest
from support import ROOT, query, succeed

HERE = Path(__file__).parent

FILTERED_DOMAINS = """HIP_RUNTIME_API HIP_COMPILER_API HSA_CORE_API HSA_AMD_EXT_API
    HSA_IMAGE_EXT_API HSA_FINALIZE_EXT_API MARKER_API KERNEL_DISPATCH MEMORY_COPY MEMORY_ALLOCATION
    SCRATCH_MEMORY RCCL_API"""

# For each test that sets settings and checks their effect, as FILE:NAME less `test_`, those
# settings. A test must hold the setting's name or its flag, or the word after `=`.
PROOFS = {
    "causal_command:run_makes_experiments_by_its_mode_or_a_preset": """USE_CAUSAL CAUSAL_MODE
        CAUSAL_END_TO_END CAUSAL_FUNCTION_SCOPE CAUSAL_FIXED_SPEEDUP""",
    "causal_command:scopes_and_exclusions_choose_the_candidates": """CAUSAL_BINARY_SCOPE
        CAUSAL_BINARY_EXCLUDE CAUSAL_SOURCE_SCOPE CAUSAL_SOURCE_EXCLUDE CAUSAL_FUNCTION_EXCLUDE
        CAUSAL_FUNCTION_EXCLUDE_DEFAULTS""",
    "causal_command:with_no_experiments_there_is_a_reason_and_no_file": """CAUSAL_DELAY
        CAUSAL_DURATION""",
    "causal_command:runs_add_up_until_a_rebuild_or_a_reset": "CAUSAL_FILE CAUSAL_FILE_RESET",
    "causal_command:a_seed_repeats_the_choices_and_each_run_has_the_next": "CAUSAL_RANDOM_SEED",
    "table:which_files_are_written": """OUTPUT_PREFIX OUTPUT_FORMAT USE_PID FILE_OUTPUT USE_ROCPD
        TRACE PERFETTO_FILE PROFILE TEXT_OUTPUT""",
    "table:the_text_of_a_profile": """FLAT_PROFILE TIMELINE_PROFILE COLLAPSE_THREADS
        MAX_DEPTH MAX_WIDTH TIMING_UNITS TIMING_PRECISION TIMING_SCIENTIFIC PRECISION SCIENTIFIC""",
    "table:a_profile_can_go_to_standard_output": "COUT_OUTPUT",
    "table:either_layout_of_json_can_be_left_out": "JSON_OUTPUT TREE_OUTPUT",
    "table:what_takes_samples_away": """USE_SAMPLING SAMPLING_FREQ SAMPLING_DELAY SAMPLING_DURATION
        SAMPLING_TIDS SAMPLING_CPUTIME_FREQ SAMPLING_CPUTIME_DELAY SAMPLING_CPUTIME_TIDS
        SAMPLING_REALTIME_FREQ SAMPLING_REALTIME_DELAY SAMPLING_REALTIME_TIDS""",
    "table:a_mode_and_a_timer_turn_on_the_sampling_of_waits": "MODE SAMPLING_TIMER",
    "table:overflows_are_sampled_in_the_chosen_threads": "SAMPLING_OVERFLOW_TIDS",
    "causal_points:a_cpp_name_takes_every_overload_instance_and_copy": "CAUSAL_PROGRESS",
    "table:perf_events_can_be_declined": "USE_PERF_EVENTS CAUSAL_BACKEND",
    "python_sampling:a_setting_keeps_stacks_native": "PYTHON_STACKS",
    "table:what_takes_polls_away": """USE_PROCESS_SAMPLING CPU_FREQ_ENABLED PROCESS_SAMPLING_FREQ
        PROCESS_SAMPLING_DELAY PROCESS_SAMPLING_DURATION""",
    "table:how_much_is_said": "VERBOSE LOG_LEVEL DEBUG SUPPRESS_PARSING",
    "table:a_domain_that_is_not_chosen_is_not_recorded": "ROCM_DOMAINS",
    "api:a_preload_by_hand_starts_its_own_recorder": "OUTPUT_PATH",
    "api:counts_and_times_are_true": "USE_CYCLE_COUNTER",
    "collection:a_run_can_start_paused": "INIT_ENABLED",
    "collection:only_what_happens_inside_selected_regions_is_recorded": "SELECTED_REGIONS",
    "collection:windows_can_be_in_cpu_time": "TRACE_DELAY TRACE_DURATION TRACE_PERIOD_CLOCK_ID",
    "components:a_difference_is_this_run_less_the_earlier": """DIFF_OUTPUT=--profile-diff
        INPUT_PATH=--profile-diff INPUT_PREFIX=--profile-diff INPUT_EXTENSIONS""",
    "components:memory_has_its_own_unit_and_notation": """MEMORY_UNITS MEMORY_PRECISION
        MEMORY_SCIENTIFIC""",
    "components:only_the_listed_components_are_written": "TIMEMORY_COMPONENTS",
    "counters:fail_on_error_stops_and_quiet_hides": "PAPI_FAIL_ON_ERROR PAPI_QUIET",
    # Without a PMU it can only be accepted; tests/unit/test_counters.c checks its scaling.
    "counters:hardware_events_are_noted_without_a_pmu_and_the_rest_go_on": "PAPI_MULTIPLEXING",
    "counters:overflows_fall_on_the_functions_that_fault": """SAMPLING_OVERFLOW
        SAMPLING_OVERFLOW_EVENT SAMPLING_OVERFLOW_FREQ SAMPLING_CPUTIME=--sample-cputime""",
    "counters:papi_overflow_samples_on_the_first_event": "PAPI_EVENTS PAPI_OVERFLOW",
    "counters:without_threading_only_first_threads_count": "PAPI_THREADING",
    "folding:the_timeline_is_kept_if_an_output_needs_it": "KEEP_TIMELINE",
    "gpu_counting:a_group_and_kernel_metrics_share_one_set": "GPU_COUNTER_GROUP ROCM_EVENTS",
    "gpu_counting:a_counter_can_be_asked_of_one_gpu": "GPU_PERF_COUNTERS",
    "gpu_counting:the_interval_is_the_one_asked_for": """GPU_COUNTER_INTERVAL ROCM_SPM_EVENTS
        ROCM_SPM_SAMPLE_INTERVAL ROCM_SPM_SAMPLE_INTERVAL_UNIT""",
    "gpu_counting:amd_streams_only_with_consent_and_a_warning": "ROCM_SPM_BETA_ENABLED",
    "gpu_counting:a_failure_stops_the_run_only_if_counters_are_required": "GPU_COUNTERS_REQUIRED",
    "gpu_model:our_trace_and_database": "GPU_CALL_ARGUMENTS",
    "gpu_model:the_layout_of_rocprof_sys_by_queue": "ROCM_GROUP_BY_QUEUE USE_RCCLP",
    "gpu_model:work_keeps_its_region_and_stack_when_its_launch_is_not_shown": "GPU_LAUNCH_STACKS",
    "gpu_model:each_domain_has_its_own_lists": " ".join(
        f"ROCM_{domain}_OPERATIONS{list}=({domain})"
        for domain in FILTERED_DOMAINS.split()
        for list in ["", "_EXCLUDE", "_ANNOTATE_BACKTRACE"]
    ),
    "gpu_metrics:gpus_are_numbered_as_the_runtime_does": "SAMPLING_GPUS",
    "gpu_metrics:polling_can_be_turned_off": "USE_AMD_SMI",
    "gpu_metrics:only_the_chosen_sensors_are_read": "AMD_SMI_METRICS",
    "gpu_metrics:totals_count_from_the_start_of_the_run": "AMD_SMI_FREQ SAMPLING_AINICS",
    "gpu_metrics:all_nics_can_be_asked_for": "USE_AINIC",
    "gpu_standin:gpu_tracing_can_be_turned_off": "USE_ROCM",
    "gpu_standin:without_cupti_nothing_else_changes": "CUPTI_LIBRARY",
    "instrument:the_rules_in_their_order": """REGEX_INCLUDE REGEX_EXCLUDE REGEX_RESTRICT
        REGEX_MODULE_INCLUDE REGEX_MODULE_EXCLUDE REGEX_MODULE_RESTRICT REGEX_CALLER_INCLUDE
        REGEX_INSTRUCTION_EXCLUDE REGEX_INTERNAL_INCLUDE REGEX_MODULE_INTERNAL_INCLUDE
        DYNAMIC_CALLSITES MAIN_FUNCTION MIN_INSTRUCTIONS MIN_ADDRESS_RANGE MIN_INSTRUCTIONS_LOOP
        MIN_ADDRESS_RANGE_LOOP DEFAULT_MIN_INSTRUCTIONS LINKAGE VISIBILITY EXE_ONLY
        MAX_LIBRARY_FUNCTIONS INTERNAL_LIBRARY_APPEND INTERNAL_LIBRARY_REMOVE""",
    "instrument:run_takes_the_executable_or_what_matches_anywhere": "FUNCTIONS INSTRUMENT",
    "instrument:labels_and_loops": "LABEL INSTRUMENT_LOOPS",
    "instrument:a_saved_list_is_taken_as_it_is": "LOAD_INSTR",
    "instrument:coverage_is_counted": "COVERAGE USE_CODE_COVERAGE",
    "instrument:a_budget_can_be_built_in": "BUDGET",
    "jobs:the_recorder_outlives_the_launcher_that_started_it": "JOB_ID",
    "libraries:kokkos_settings": """USE_KOKKOSP KOKKOSP_PREFIX KOKKOSP_NAME_LENGTH_MAX
        KOKKOSP_DEEP_COPY KOKKOSP_KERNEL_LOGGER""",
    "libraries:shmem_lists_take_kinds_names_and_patterns": """USE_OPENSHMEM SHMEM_PERMIT_LIST
        SHMEM_REJECT_LIST""",
    "libraries:ucx_calls_have_their_bytes_and_polls_do_not_flood": "USE_UCX",
    "locks:each_setting_selects_its_own_calls": """TRACE_LOCK_WAITS TRACE_THREAD_BARRIERS
        TRACE_THREAD_JOIN TRACE_THREAD_LOCKS TRACE_THREAD_RW_LOCKS TRACE_THREAD_SPIN_LOCKS""",
    "metrics:chosen_cpus_get_a_frequency_and_a_load": "SAMPLING_CPUS",
    "metrics:only_the_chosen_metrics_are_polled": "CPU_METRICS",
    "metrics:traffic_on_an_interface_is_counted": "NETWORK_INTERFACE",
    "openmp:it_can_be_turned_off": "USE_OMPT=ompt",
    "mpi:tracing_can_be_turned_off": "USE_MPIP",
    "outputs:process_metrics_match_known_amounts": "SYSFS_ROOT",
    "presets:region_counts_agree_in_every_output": "TIME_OUTPUT",
    "ranks:filters_choose_who_writes_and_who_prints": """RANK_FILTER_OUTPUT RANK_FILTER_LOGS
        RANK_FILTER_ID""",
    "ranks:ranks_add_up": "COLLAPSE_PROCESSES NODE_COUNT",
    "rocprof_trace:annotations_can_be_left_out": "PERFETTO_ANNOTATIONS",
    "rocprof_trace:the_file_stays_near_its_cap": "PERFETTO_BUFFER_SIZE_KB PERFETTO_FILL_POLICY",
    "rocprof_trace:a_sleep_is_covered_only_if_waits_are_sampled": "SAMPLING_REALTIME",
    "trace_limit:a_run_merges_the_shortest_and_says_so": "PERFETTO_EVENT_LIMIT",
    "settings:a_log_file_has_what_was_said_and_none_of_the_programs_own": "LOG_FILE",
    "settings:categories_and_threads_can_be_chosen": "ENABLE_CATEGORIES DISABLE_CATEGORIES",
    "settings:each_path_key_has_its_value": "TIME_FORMAT",
    "settings:later_files_win_and_the_home_folder_has_a_default": "CONFIG_FILE SUPPRESS_CONFIG",
    "settings:windows_of_time": "TRACE_PERIODS",
    "settings:with_the_master_switch_off_the_program_only_runs": "ENABLED",
    "settings:without_strictness_an_unknown_name_warns_and_reaches_the_program": "STRICT_CONFIG",
    "survival:a_stalled_recorder_never_holds_the_program_and_the_loss_adds_up": "BUFFER_SIZE_KB",
    "symbols:a_debug_file_is_found_by_build_id": "DEBUG_FOLDERS",
    "symbols:inlined_frames_can_be_left_out": "SAMPLING_INCLUDE_INLINES",
}

NEVER = {
    "Perfetto's system back end",
    "VA-API tracing",
    "rocDecode tracing",
    "rocJPEG tracing",
    "hipFile tracing",
    "unified-memory reports",
}
NOT_YET = {
    "the driver's events, such as page migrations",
    "a choice among the operations of OMPT",
    "rocSHMEM tracing",
    "the sources of some categories",
}


class Row:
    def __init__(self, name, value, kind, description):
        self.name = name.removeprefix("SONDE_")
        self.value, self.kind, self.description = value, kind, description
        self.no_need = description.partition(". Not needed: ")[2]
        self.lacks = description.partition(". Unavailable: ")[2]
        self.works_in_part = ". These work: " in description

    @property
    def other_value(self):
        if self.kind == "bool":
            return "false" if self.value == "true" else "true"
        choices = re.search(r"; from ([^.]*)", self.description)
        return choices[1].split()[-1] if choices else "3"


@pytest.fixture(scope="module")
def table(prefix):
    command = [prefix / "bin/sonde", "avail", "--advanced", "-d", "--csv"]
    lines = succeed(command, env={"HOME": "/nonexistent"}).splitlines()
    return [Row(*cells) for cells in csv.reader(lines[1:])]


def environment(**settings):
    return {**os.environ, **{f"SONDE_{name}": str(value) for name, value in settings.items()}}


@pytest.fixture
def run_with(sonde, build):
    return lambda **settings: sonde.run(build("regions.c"), "known", env=environment(**settings))


@functools.cache
def sources_in(file):
    """The text of each test, with its parameters."""
    text = (HERE / f"test_{file}.py").read_text()
    return {
        node.name: "\n".join(
            ast.get_source_segment(text, part) for part in [*node.decorator_list, node]
        )
        for node in ast.parse(text).body
        if isinstance(node, ast.FunctionDef)
    }


def test_each_setting_that_works_has_a_test_of_its_effect(sonde, table):
    help_text = succeed([sonde.path, "run", "--help=all"])
    proved = set()

    for test, entries in PROOFS.items():
        file, function = test.split(":")
        for entry in entries.split():
            name, _, word = entry.partition("=")
            flag = "--" + name.lower().replace("_", "-")
            others = re.search(rf"(?m)^  ((?:\S+, )*){flag}(?![\w-])", help_text)[1]
            spellings = (
                [word]
                if word
                else [f"(SONDE_|ROCPROFSYS_)?{name}", flag, *others.replace(",", "").split()]
            )
            source = sources_in(file)[f"test_{function}"]

            assert re.search(rf"(?<![\w-])({'|'.join(spellings)})(?![\w-])", source), (test, name)
            proved.add(name)
    assert proved == {
        row.name for row in table if not row.no_need and (not row.lacks or row.works_in_part)
    }


def test_each_setting_that_is_not_needed_changes_nothing_and_the_manual_says_why(run_with, table):
    def outcome(run):
        labels = re.findall(
            r"(?m)^\|.*>>> ([^|]*(?:\|_[^|]*)?)\| *(\d+)",
            (run.folder / "wall_clock.txt").read_text(),
        )
        return (
            run.result.returncode,
            re.findall("(?m)^sonde: (?:warning|note).*", run.result.stderr),
            sorted(path.name for path in run.folder.iterdir()),
            labels,
            run.calls,
            run.health["samples"] > 0,
            run.health["unavailable"],
            query(run.trace, "select name, count(*) from slice group by 1"),
        )

    idle = [row for row in table if row.no_need]
    plain = outcome(run_with(PROFILE=True))
    manual = (ROOT / "docs/settings.md").read_text()

    assert outcome(run_with(PROFILE=True, **{row.name: row.other_value for row in idle})) == plain
    assert (plain[0], len(plain[3]) > 5) == (0, True)
    assert [
        row.name
        for row in idle
        if not re.search(f"SONDE_{row.name} .*{re.escape(row.no_need)}", manual)
    ] == []


def warnings_of(run):
    """For each setting, or SETTING=CHOICE, what the warning says is lacking."""
    lines = re.findall(r"warning: not supported, so left out: (.*) \((.*)\)", run.result.stderr)
    return {asker: what for what, askers in lines for asker in askers.split(", ")}


def test_each_setting_that_is_unavailable_warns_and_the_run_goes_on(run_with, table):
    lacking = [row for row in table if row.lacks and not row.works_in_part]
    run = run_with(
        **{row.name: "true" if row.kind == "bool" else row.other_value for row in lacking}
    )

    assert (run.result.returncode, run.calls["step"]) == (0, 200)
    assert warnings_of(run) == {row.name: row.lacks for row in lacking}
    assert {note["what"] for note in run.health["unavailable"]} >= {row.lacks for row in lacking}
    assert {row.lacks for row in table if row.lacks} <= NEVER | NOT_YET


def test_each_choice_that_is_unavailable_warns(sonde, table):
    warned = {}

    for row in (row for row in table if row.works_in_part):
        working = re.search(r"These work: ([^.]*)", row.description)[1].split()
        # The refusal of a choice that is like no other lists them all.
        refusal = sonde.run("true", env=environment(**{row.name: "?" * 40})).result.stderr
        choices = refusal.partition(" of: ")[2].split()
        values = choices if row.kind == "choice" else [",".join(choices)]
        said = {}
        for value in values:
            said |= warnings_of(sonde.run("true", env=environment(**{row.name: value})))

        assert set(choices) > set(working)
        assert set(said) == {f"{row.name}={choice}" for choice in set(choices) - {"none", *working}}
        warned |= said
    assert set(warned.values()) <= NEVER | NOT_YET
    assert warned["ENABLE_CATEGORIES=vaapi"] == "VA-API tracing"
    assert warned["ROCM_DOMAINS=rocdecode_api"] == "rocDecode tracing"
    assert warned["ENABLE_CATEGORIES=rocm_rocjpeg_api"] == "rocJPEG tracing"


@pytest.mark.parametrize(
    "settings, names",
    [
        ({}, "trace.pftrace"),
        ({"FILE_OUTPUT": False}, ""),
        ({"TRACE": False, "USE_ROCPD": True}, "rocpd.db"),
        ({"OUTPUT_FORMAT": "folded", "OUTPUT_PREFIX": "my"}, "my-stacks.folded"),
        ({"PERFETTO_FILE": "t.pb", "USE_PID": True}, "t-{pid}.pb"),
        (
            {"PROFILE": True, "TEXT_OUTPUT": False, "USE_SAMPLING": False},
            "trace.pftrace wall_clock.json",
        ),
    ],
)
def test_which_files_are_written(sonde, settings, names):
    run = sonde.run("true", env=environment(**settings))
    expected = names.format(pid=run.report["processes"][0]["pid"]).split()

    assert sorted(path.name for path in run.folder.iterdir() if path != run.recording) == expected


@pytest.mark.parametrize(
    "settings, present, absent",
    [
        ({}, r"\|1>>> .*\|_part 0 .*\| sec +\| +0\.\d{6} ", r"\de-"),
        ({"FLAT_PROFILE": True, "TIMING_UNITS": "ms"}, r">>> part 0 .*\| msec ", r"\|_"),
        ({"COLLAPSE_THREADS": True, "PRECISION": 2}, r"\| >>> .*outer .*\| +0\.\d\d ", r"\d>>>"),
        (
            {"TIMELINE_PROFILE": True, "TIMING_PRECISION": 9},
            r"step +\| +1 .* 0\.\d{9} ",
            r"\| +100 ",
        ),
        ({"MAX_DEPTH": 1, "SCIENTIFIC": True}, r"outer .*\de-0", "inner"),
        ({"MAX_WIDTH": 12, "TIMING_SCIENTIFIC": True}, r"\.\.\. .*\de-0", "part 0"),
    ],
)
def test_the_text_of_a_profile(run_with, settings, present, absent):
    text = (run_with(PROFILE=True, **settings).folder / "wall_clock.txt").read_text()

    assert re.search(present, text), text
    assert not re.search(absent, text), text


def test_a_profile_can_go_to_standard_output(sonde):
    run = sonde.run("echo", "mine", flags=["--profile", "--cout-output", "--use-sampling=off"])

    assert run.result.stdout.split() == [
        "mine",
        *(run.folder / "wall_clock.txt").read_text().split(),
    ]


@pytest.mark.parametrize("name, kept", [("JSON_OUTPUT", "graph"), ("TREE_OUTPUT", "ranks")])
def test_either_layout_of_json_can_be_left_out(sonde, name, kept):
    run = sonde.run("true", env=environment(PROFILE=True, **{name: False}))
    profile = json.loads((run.folder / "wall_clock.json").read_text())["timemory"]["wall_clock"]

    assert {"graph", "ranks"} & set(profile) == {kept}


@pytest.mark.parametrize(
    "name, value",
    [
        (None, None),
        ("USE_SAMPLING", False),
        ("SAMPLING_FREQ", 0.1),
        ("SAMPLING_CPUTIME_FREQ", 0.1),
        ("SAMPLING_REALTIME_FREQ", 0.1),
        ("SAMPLING_DELAY", 1000),
        ("SAMPLING_CPUTIME_DELAY", 1000),
        ("SAMPLING_REALTIME_DELAY", 1000),
        ("SAMPLING_DURATION", 1e-6),
        ("SAMPLING_TIDS", 7),
        ("SAMPLING_CPUTIME_TIDS", 7),
        ("SAMPLING_REALTIME_TIDS", 7),
    ],
)
def test_what_takes_samples_away(run_with, name, value):
    run = run_with(**({name: value} if name else {}))

    assert (run.calls["step"], run.health["samples"] <= 2) == (200, name is not None)


def test_a_mode_and_a_timer_turn_on_the_sampling_of_waits(sonde, scratch):
    command = [sonde.prefix / "bin/rocprof-sys-run", "-o", "out", "--", "sleep", "0.2"]
    succeed(command, env=environment(MODE="sampling", SAMPLING_TIMER="realtime"))
    report = json.loads(succeed([sonde.path, "report", "out", "--format", "json"]))

    assert max(function["wait_s"] for function in report["functions"]) > 0.15


@pytest.mark.parametrize("threads, is_sampled", [(0, True), (7, False)])
def test_overflows_are_sampled_in_the_chosen_threads(run_with, threads, is_sampled):
    run = run_with(
        SAMPLING_OVERFLOW=True,
        SAMPLING_OVERFLOW_EVENT="PERF_COUNT_SW_TASK_CLOCK",
        SAMPLING_OVERFLOW_TIDS=threads,
    )
    if run.notes("overflow sampling"):
        pytest.skip("this machine has no perf events")

    assert bool(run.report.get("overflows")) == is_sampled


@pytest.mark.parametrize(
    "allowing, declining",
    [
        (["--perf-events"], ["--perf-events=off"]),
        (["--use-causal", "--causal-backend=perf"], ["--use-causal", "--causal-backend=timer"]),
    ],
)
def test_perf_events_can_be_declined(sonde, allowing, declining):
    def run(flags):
        return sonde.run("cat", "/proc/self/maps", flags=["--cpu=10000", *flags])

    allowed = run(allowing)

    assert "perf_event" not in run(declining).result.stdout
    if "perf_event" not in allowed.result.stdout:
        pytest.skip("this machine has no perf events")


@pytest.mark.parametrize(
    "settings, most",
    [
        ({}, None),
        ({"USE_PROCESS_SAMPLING": False}, 0),
        ({"CPU_FREQ_ENABLED": False}, 0),
        ({"PROCESS_SAMPLING_DELAY": 1000}, 0),
        ({"PROCESS_SAMPLING_DURATION": 0.005}, 2),
        ({"PROCESS_SAMPLING_FREQ": 0.01}, 2),
    ],
)
def test_what_takes_polls_away(sonde, settings, most):
    chosen = {"PROCESS_SAMPLING_FREQ": 200, "OUTPUT_FORMAT": "rocpd", **settings}
    naps = "for i in {1..15}; do read -t 0.02 <> <(:); done; true"
    run = sonde.run("bash", "-c", naps, env=environment(**chosen))
    (polls,) = (
        sqlite3.connect(run.folder / "rocpd.db")
        .execute(
            "select count(*) from pmc_events where name like '%witches%' and pid = ?",
            [run.report["processes"][0]["pid"]],
        )
        .fetchone()
    )

    assert polls > 2 if most is None else polls <= most


@pytest.mark.parametrize(
    "settings, has_summary, has_settings",
    [
        ({"VERBOSE": -1}, False, False),
        ({"LOG_LEVEL": "error"}, False, False),
        ({"LOG_LEVEL": "debug"}, True, True),
        ({"DEBUG": True}, True, True),
        ({"DEBUG": True, "SUPPRESS_PARSING": True}, True, False),
    ],
)
def test_how_much_is_said(sonde, settings, has_summary, has_settings):
    said = sonde.run("true", env=environment(**settings)).result.stderr

    assert ("files in" in said, "SONDE_MAX_DEPTH=" in said) == (has_summary, has_settings)


def test_a_domain_that_is_not_chosen_is_not_recorded(sonde, build, scratch):
    standins = ROOT / "tests/standins"
    driver = build(
        standins / "cuda.c", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", name="libcuda.so.1"
    )
    settings = environment(ROCM_DOMAINS="memory_copy", CUPTI_LIBRARY=driver)
    run = sonde.run(
        build(standins / "cuda_user.c", driver),
        "launches",
        env={**settings, "LD_LIBRARY_PATH": str(driver.parent)},
    )

    assert run.calls == {"gpu part": 1, "copy host to device": 2}
