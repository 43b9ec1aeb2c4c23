"""The pauses of causal experiments change nothing in a program but its time."""

import os

import pytest
from support import succeed

EXPERIMENT = {
    "SONDE_USE_CAUSAL": "true",
    "SONDE_CAUSAL_END_TO_END": "true",
    "SONDE_CAUSAL_FIXED_SPEEDUP": "50",
    "SONDE_CAUSAL_FUNCTION_SCOPE": "^hot$",
}
EVERY_WRAPPER = {
    "SONDE_SAMPLING_REALTIME": "true",
    "SONDE_TRACE_THREAD_LOCKS": "true",
    "SONDE_TRACE_THREAD_BARRIERS": "true",
}


@pytest.mark.parametrize(
    ("compiler", "backend", "others"), [("gcc", "perf", {}), ("clang", "timer", EVERY_WRAPPER)]
)
def test_a_delayed_program_is_unharmed(sonde, build, compiler, backend, others):
    program = build("delayed.c", "-fopenmp", compiler=compiler)
    variables = {**os.environ, **EXPERIMENT, **others, "SONDE_CAUSAL_BACKEND": backend}
    run = sonde.run_unharmed(program, env={**variables, "OMP_WAIT_POLICY": "passive"})

    assert run.result.stdout == "0 faults, 25 meetings, 10 counted\n"
    (hot,) = [row for row in run.report["functions"] if row["name"] == "hot"]
    assert 0 < run.report["causal"]["paused_s"] <= hot["self_s"] / 2 + 1e-6
    assert run.calls.get("pthread_barrier_wait") == (50 if others else None)


def test_a_wait_is_woken_only_if_it_got_what_it_waited_for(sonde, build):
    program = build("causal_wakes.c", "-rdynamic", "-lrt")
    plugin = sonde.prefix / "lib/sonde/libsonde-causal.so"

    assert succeed([program], env={**os.environ, "LD_PRELOAD": str(plugin)}).splitlines() == [
        *("wait3 woken", "wait3 expired"),
        *("sendmmsg pays", "ppoll woken", "recvmmsg woken", "ppoll expired", "recvmmsg expired"),
        *("mq_timedsend pays", "mq_timedreceive woken", "mq_timedreceive expired"),
    ]
