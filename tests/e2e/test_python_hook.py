"""The C hook that traces Python's calls, driven through sonde._native."""

import json
import os

from pythons import EACH_PYTHON, NEWEST, OLDEST, SYSTEM
from support import PROGRAMS, ROOT, execute, need, query, succeed

SCRIPT = PROGRAMS / "python_hook.py"
COLLECTION = "garbage collection (generation 2)"
LABELLED = "labelled(n=3, text='x', model=<Model>, rest=<tuple>)!"

# Each region's calls, and what holds them. Each time that a generator resumes is a call.
EXPECTED = {
    "one_thread": (1, {None}),
    "fib": (2 * 177, {"one_thread", "fib"}),
    "Model.forward": (2, {"one_thread"}),
    "Model.build": (2, {"one_thread"}),
    "under_skipped": (2, {"one_thread"}),
    "three": (4, {"one_thread"}),
    "catches": (3, {"one_thread"}),
    "fails": (5, {"one_thread", "fails"}),
    "tasks": (2, {"one_thread"}),
    "task": (4, {"one_thread"}),
    "hides": (1, {"one_thread"}),
    "after_hiding": (1, {"hides"}),
    LABELLED: (1, {"one_thread"}),
    LABELLED.replace(" model=<Model>,", ""): (1, {"one_thread"}),
    "calls_c": (1, {"one_thread"}),
    "sorted": (2, {"calls_c"}),
    "key": (2, {"sorted"}),
    "dict.get": (1, {"calls_c"}),
    "collects": (1, {"one_thread"}),
    COLLECTION: (1, {"collects"}),
    "opens": (1, {"one_thread"}),
    "straddle": (1, {"opens"}),
    "in_straddle": (1, {"straddle"}),
    "closes": (1, {"straddle"}),
    "closes (continued)": (1, {"one_thread"}),
    "under_debugger": (1, {"one_thread"}),
    "run_threads": (1, {None}),
    "in_thread": (4, {None}),
    "forks": (1, {None}),
    "in_child": (1, {None}),
    "waits": (1, {None}),
    "stops": (1, {None}),
    "alone": (1, {None}),
    "skipped": (1, {None}),
}


def environment(prefix):
    return {**os.environ, "PYTHONPATH": str(prefix / "lib/sonde/python")}


@EACH_PYTHON
def test_declarations_agree_with_the_real_headers(python):
    check = PROGRAMS / "python_abi_check.c"
    flags = ["-fsyntax-only", "-Werror", f"-I{ROOT}/src", "-isystem", python.include]
    succeed([need("gcc"), *flags, check])


@EACH_PYTHON
def test_calls_are_counted_exactly_and_stay_balanced(sonde, python):
    run = sonde.run(python, SCRIPT, env=environment(sonde.prefix))
    assert run.result.returncode == 0, run.result.stderr
    facts = json.loads(run.result.stdout)
    expected = dict(EXPECTED)
    if python.version >= (3, 12):
        expected["beside_cprofile"] = (1, {None})
    else:
        assert "only one profiler can" in facts["refusal"]
    assert "beside_cprofile" in facts["cprofile_saw"]
    assert facts["debugger_ran"] and facts["argument_was_freed"] and facts["is_clean"]
    assert [facts["asked"].count(name) for name in ("fib", "skipped", "pruned")] == [1, 1, 1]

    ours = [row for row in run.report["regions"] if row["category"] in ("python", "user")]
    calls = {row["name"]: row["calls"] for row in ours}
    assert calls.pop("bottomless") > 150
    assert calls == {name: count for name, (count, _) in expected.items()}
    assert [row["name"] for row in ours if row["category"] == "user"] == ["straddle"]
    assert run.health["complete"]
    assert run.notes("total time of some Python functions")

    # The two hooks differ most in what they hear, so each is read back once.
    if python not in (OLDEST, NEWEST):
        return
    pairs, annotations = query(
        run.trace,
        "select distinct a.name, ifnull(b.name, '-') from slice a"
        " left join slice b on b.id = a.parent_id where a.category in ('python', 'user')",
        "select key, display_value from slice join args using (arg_set_id) where name = 'alone'",
    )
    parents = {}
    for name, parent in pairs:
        parents.setdefault(name, set()).add(None if parent == "-" else parent)
    assert parents.pop("bottomless") == {"one_thread", "bottomless"}
    assert parents == {name: holders for name, (_, holders) in expected.items()}
    line = SCRIPT.read_text().splitlines().index("def alone():") + 1
    assert {"debug.file": str(SCRIPT), "debug.line": str(line)}.items() <= dict(annotations).items()


def test_a_profiler_that_takes_the_old_hook_is_named(sonde):
    script = """
import cProfile
from sonde import _native
_native.start_tracing()
cProfile.Profile().runcall(int)
_native.stop_tracing()
"""
    run = sonde.run(SYSTEM, "-c", script, env=environment(sonde.prefix))
    assert run.result.returncode == 0, run.result.stderr
    (note,) = run.notes("some Python calls")
    assert "cProfile" in note["why"]


def test_without_the_profiler_only_arguments_are_checked(prefix):
    script = """
import sys
from sonde import _native as n
n.start_tracing(), n.push("a"), n.mark("\\udcff"), n.counter("c", 1), n.pause(), n.hide_calls()
print(n.is_profiled(), n.is_tracing(), sys.getprofile(), n.pop(), n.stop_tracing())
n.push(3)
"""
    result = execute([SYSTEM, "-c", script], env=environment(prefix))
    assert result.stdout == "False False None None None\n"
    assert "TypeError: a name must be a str, not <class 'int'>" in result.stderr
