"""The C API, and programs that are built against an installation."""

import os

import pytest
from support import PROGRAMS, execute, need, query, succeed, wait_until


@pytest.mark.parametrize("flags", [[], ["--cycle-counter=off"]])
def test_counts_and_times_are_true(sonde, build, flags):
    run = sonde.run(build("regions.c"), "known", flags=flags)

    assert run.calls == {"outer": 1, "inner": 1, "step": 200, "part 0": 100, "part 1": 100}
    inside, outside = map(float, run.result.stdout.split())
    outer = run.regions["outer"]
    assert inside * 0.9999 <= outer["total_s"] <= outside * 1.0001
    assert outer["self_s"] < outer["total_s"] - 0.1
    assert (outer["category"], outer["stddev_s"]) == ("user", 0)
    assert run.report["counters"] == [
        {"name": "depth", "updates": 5, "last": 7.5, "min": 1.5, "max": 7.5}
    ]
    assert run.report["marks"] == [
        {"name": "step done", "category": "progress", "count": 200},
        {"name": "halfway", "category": "user", "count": 1},
    ]


def test_without_the_profiler_every_call_does_nothing(build, scratch):
    assert execute([build("regions.c"), "pauses"]).returncode == 0
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("flags", [[], ["--sample-realtime"]])
def test_a_pause_hides_what_begins_in_it(sonde, build, flags):
    run = sonde.run_unharmed(build("regions.c"), "pauses", flags=flags)

    assert run.calls == {"around": 1, "ends in pause": 1}
    assert run.regions["around"]["total_s"] >= 0.2
    assert run.regions["ends in pause"]["total_s"] < 0.1
    assert (run.total_s("unseen_work"), run.report["marks"]) == (0, [])
    assert run.total_s("work") == pytest.approx(0.1, abs=0.03)
    assert run.health["complete"]


def test_a_fork_counts_nothing_twice(sonde, build):
    run = sonde.run_unharmed(build("regions.c"), "across_fork")

    assert run.calls == {"before": 1, "spans the fork": 1, "tick": 2000, "never closed": 2}
    assert run.regions["never closed"]["left_open"] == 2
    assert run.health["complete"]


def test_constructors_are_recorded_and_sampled(sonde, build):
    flags = ["-shared", "-fPIC", "-DCONSTRUCTOR_SECONDS=0.1"]
    linked, loaded = (build("library.c", *flags, name=name) for name in ("linked.so", "loaded.so"))
    run = sonde.run_unharmed(build("loader.cpp", "-Wl,--no-as-needed", linked), "once", loaded)

    assert run.calls == {"constructor": 2}
    assert run.total_s("construct") == pytest.approx(0.2, abs=0.03)
    assert run.health["stacks_truncated"] == 0


def test_the_api_works_through_dlsym(sonde, build):
    run = sonde.run_unharmed(build("loader.cpp"), "api_by_dlsym", sonde.prefix / "lib/libsonde.so")

    assert run.calls == {"by dlsym": 1}


def test_more_names_than_the_table_holds(sonde, build):
    run = sonde.run_unharmed(build("regions.c"), "distinct_names", 100_000)

    assert run.calls == {f"name {i}": 1 for i in range(100_000)}
    assert run.total_s("work") > 0.02


def test_events_in_signal_handlers_are_recorded_or_counted(sonde, build):
    run = sonde.run(build("regions.c"), "in_signal_handlers", flags=["--output-format", "none"])

    assert run.calls["tick"] == 2_000_000
    assert 2 * run.calls.get("handler", 0) + run.health["events_lost"] == 2 * int(run.result.stdout)


def test_recording_goes_on_after_a_jump_out_of_an_event(sonde, build):
    run = sonde.run_unharmed(
        build("regions.c"), "jumps_out_of_events", flags=["--output-format", "none"]
    )

    assert run.calls["afterwards"] == 1000


def test_a_preload_by_hand_starts_its_own_recorder(sonde, build):
    run = sonde.new_run()
    environment = {
        "LD_PRELOAD": str(sonde.prefix / "lib/sonde/libsonde-runtime.so"),
        "SONDE_OUTPUT_PATH": str(run.output),
    }
    command = [build("children.c"), "reaps_everything"]

    assert succeed(command, env=environment) == succeed(command)
    wait_until(run.trace.exists)
    assert run.total_s("work") == pytest.approx(0.15, abs=0.04)
    assert query(run.trace, "select count(*) from process where pid > 0") == [[["4"]]]


@pytest.mark.parametrize(
    "compiler, standard", [("gcc", "c89"), ("clang", "c17"), ("g++", "c++98"), ("clang++", "c++20")]
)
def test_the_header_is_valid_c_and_cpp(sonde, scratch, compiler, standard):
    source = scratch / ("user.cpp" if "++" in compiler else "user.c")
    source.write_text(
        '#include <sonde.h>\nint main(void) { SONDE_BEGIN("a"); SONDE_END(); return 0; }\n'
    )
    environment = {**os.environ, "PKG_CONFIG_PATH": str(sonde.prefix / "lib/pkgconfig")}
    found = succeed([need("pkg-config"), "--cflags", "--libs", "sonde"], env=environment).split()
    succeed(
        [
            need(compiler),
            f"-std={standard}",
            "-Wall",
            "-Wextra",
            "-pedantic",
            "-Werror",
            source,
            *found,
            f"-Wl,-rpath,{sonde.prefix}/lib",
            "-o",
            "user",
        ]
    )

    assert sonde.run("./user").calls == {"a": 1}


def test_cmake_finds_the_package(sonde, scratch):
    (scratch / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user C)\nfind_package(sonde 0.1 REQUIRED)\n"
        f"add_executable(user {PROGRAMS}/regions.c)\n"
        "target_link_libraries(user sonde::sonde pthread)\n"
    )
    succeed(["cmake", "-S", ".", "-B", "out", f"-DCMAKE_PREFIX_PATH={sonde.prefix}"])
    succeed(["cmake", "--build", "out"])

    assert sonde.run("out/user", "many", 7).calls == {"tick": 7}
