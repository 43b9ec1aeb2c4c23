"""Kokkos, OpenSHMEM and UCX: programs of known work on the real libraries."""

import os

import pytest
from support import COUNTERS, MPIRUN, ROOT, need, need_file, query

SHARED = ("-shared", "-fPIC")
# Debian's shmem_finalize crashes with the memory patcher, with or without Sonde.
OSHRUN_OPTIONS = [*MPIRUN[1:], "--bind-to", "none", "--mca", "memory", "^patcher", "-n", "2"]
OSHRUN_OPTIONS += ["--mca", "mpi_yield_when_idle", "1", "-x", "UCX_TLS=sm,self"]
COPY = "Host=second <- Host=first [deep_copy]"


def totals(run, category):
    return {
        region["name"]: (region["calls"], region["bytes"])
        for region in run.report["regions"]
        if region["category"] == category
    }


@pytest.fixture
def kokkos(build):
    headers = need_file("/usr/include/trilinos/Kokkos_Core.hpp").parent
    flags = ("-O0", "-g0", f"-I{headers}", "-ltrilinos_kokkoscore", "-ldl")
    return build("libraries/kokkos_user.cpp", *flags)


@pytest.fixture
def run_shmem(sonde, build):
    program = build("libraries/shmem_user.c", compiler="oshcc")

    def run(*flags):
        done = sonde.run(need("oshrun"), *OSHRUN_OPTIONS, program, flags=["-v", "-1", *flags])
        assert (done.result.returncode, done.result.stderr) == (0, "")
        assert done.result.stdout == "109 103 5 2.5 7.25 160 104 157\n"
        return done

    return run


@pytest.fixture
def run_ucx(sonde, build):
    """The library comes by dlopen, in a scope of its own, as Python would load it."""
    need_file("/usr/include/ucp/api/ucp.h")
    command = build("libraries/namesake.c"), build("libraries/ucx_user.c", *SHARED, "-lucp")
    environment = {**os.environ, "UCX_TLS": "self"}
    return lambda *flags: sonde.run_unharmed(*command, flags=flags, env=environment)


def test_kokkos_is_traced_with_no_options(sonde, kokkos):
    run = sonde.run_unharmed(kokkos)
    found = totals(run, "kokkos")
    memory = f"select value from {COUNTERS} where t.name = 'Kokkos live bytes [Host]' order by ts"
    parents = """select distinct a.name, b.name from slice a left join slice b on b.id = a.parent_id
        where b.name is not null and a.name in ('fill [for]', 'throws [for]', 'guarded',
            'first [Host][deallocate]') order by 1"""
    live, nesting = query(run.trace, memory, parents)

    # Less what Kokkos does for itself.
    assert {name: n for name, n in found.items() if not name.startswith(("Kokkos::", "["))} == {
        **dict.fromkeys(["step", "early", "late", "fill [for]", "add [reduce]"], (3, None)),
        **dict.fromkeys(["a scan with a long name [scan]", "drain [fence]"], (1, None)),
        **dict.fromkeys(["guarded", "throws [for]"], (1, None)),
        COPY: (3, 24000),
        **{
            f"{view} [Host][{change}]": (1, 8000)
            for view in ["first", "second"]
            for change in ["allocate", "deallocate"]
        },
    }
    assert [float(value) for (value,) in [*live[:2], live[-1]]] == [8000, 16000, 0]
    assert nesting == [["fill [for]", "step"], ["throws [for]", "guarded"]]
    assert [(mark["name"], mark["count"]) for mark in run.report["marks"]] == [("halfway", 1)]
    assert run.health["complete"]
    assert run.notes("Kokkos") == []


def test_kokkos_settings(sonde, kokkos):
    flags = ["--kokkosp-prefix=[k]", "--kokkosp-name-length-max=20", "--kokkosp-deep-copy=false"]
    run = sonde.run(kokkos, flags=[*flags, "--kokkosp-kernel-logger"])
    found = totals(run, "kokkos")

    assert found["[k] fill [for]"] == found["step"] == (3, None)
    assert not [name for name in found if "[scan]" in name or "[deep_copy]" in name]
    assert run.result.stderr.count("[kokkos] kokkosp_begin_parallel_for fill\n") == 3
    assert totals(sonde.run(kokkos, flags=["--use-kokkosp=false"]), "kokkos") == {}


@pytest.mark.parametrize("way", ["variable", "flag"])
def test_a_users_own_kokkos_tool_wins(sonde, build, kokkos, way):
    tool = build("libraries/kokkos_tool.c", *SHARED)
    if way == "flag":
        run = sonde.run_unharmed(kokkos, f"--kokkos-tools-library={tool}")
    else:
        run = sonde.run_unharmed(kokkos, env={**os.environ, "KOKKOS_PROFILE_LIBRARY": str(tool)})

    assert run.result.stdout.count("own tool: step") == 3
    assert "tool of its own" in run.notes("Kokkos")[0]["why"]


def test_kokkos_4_gets_its_own_variable_and_no_fences(sonde, build):
    run = sonde.run_unharmed(build(ROOT / "tests/standins/kokkos4.c"))

    assert run.calls == {"Host=to <- Host=from [deep_copy]": 1, "axpy [for][dev2]": 1}


def test_a_copy_that_is_not_shown_ends_no_region_however_deep(sonde, build):
    program = build(ROOT / "tests/standins/kokkos4.c")
    run = sonde.run_unharmed(program, "300", env={**os.environ, "SONDE_KOKKOSP_DEEP_COPY": "false"})

    assert [row["depth"] for row in run.report["call_tree"] if "axpy" in row["name"]] == [1]


def test_shmem_calls_have_their_counts_and_bytes(run_shmem):
    run = run_shmem()
    once_each = "init malloc free finalize barrier set_lock clear_lock long_wait_until"

    assert totals(run, "shmem") == {
        **{f"shmem_{name}": (2, None) for name in once_each.split()},
        "shmem_barrier_all": (4, None),
        "shmem_long_test": (200000, None),
        "shmem_putmem": (5, 1000),
        "shmem_int_get": (2, 80),
        "shmem_ctx_int_iput": (2, 56),
        "shmem_double_p": (2, 16),
        "shmem_double_g": (2, 16),
        "shmem_long_p": (2, 16),
        "shmem_longdouble_p": (2, 32),
        "shmem_longdouble_g": (2, 32),
        "shmem_long_atomic_add": (2, 16),
        "shmem_long_atomic_compare_swap": (2, 16),
        # What a collective gives, and what it gets.
        "shmem_broadcast64": (2, 80),
        "shmem_int_sum_to_all": (2, 48),
        "shmem_alltoalls64": (2, 128),
    }
    assert totals(run, "ucx") == {}
    assert {process["rank"] for process in run.report["processes"]} == {None, 0, 1}


def test_shmem_lists_take_kinds_names_and_patterns(sonde, run_shmem):
    permit, reject = "--shmem-permit-list=rma,shmem_barrier", "--shmem-reject-list=*_p,*_g"
    run = run_shmem("--use-shmem", permit, reject)
    misspelt = sonde.run("true", flags=["--shmem-permit-list=atomic"]).result

    assert set(totals(run, "shmem")) == {
        f"shmem_{name}" for name in ["barrier", "putmem", "int_get", "ctx_int_iput"]
    }
    assert misspelt.returncode == 2
    assert "did you mean atomics" in misspelt.stderr


def test_ucx_calls_have_their_bytes_and_polls_do_not_flood(run_ucx):
    run = run_ucx("--use-ucx")
    ((slices,),) = query(run.trace, "select count(*) from slice")[0]

    assert totals(run, "ucx") == {
        "ucp_tag_send_nbx": (4, 342),
        "ucp_tag_send_nb": (1, 80),
        "ucp_tag_recv_nbx": (5, None),
        "ucp_stream_send_nbx": (1, 500),
        "ucp_stream_recv_nbx": (1, None),
        "ucp_am_send_nbx": (1, 72),
        "ucp_put_nbx": (1, 256),
        "ucp_get_nbx": (1, 128),
        "ucp_atomic_op_nbx": (1, 8),
        "ucp_ep_flush_nbx": (1, None),
        "ucp_worker_progress": (300000, None),
    }
    assert int(slices) < 1000


def test_other_programs_cannot_tell_and_keep_their_namesakes(sonde, build):
    libraries = [build("libraries/namesake.c", *SHARED, f"-DFACTOR={n}") for n in (2, 4)]
    run = sonde.run_unharmed(build("libraries/namesake.c"), *libraries, flags=["--use-ucx"])

    assert run.result.stdout == "1 1 1\n1 1\n3\n6\n"
    assert run.calls == {}
