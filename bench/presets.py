"""Each preset's slowdown of LAMMPS."""

import statistics
from pathlib import Path

from harness import HERE, SONDE, Command, has, show
from turns import Contestant, time_in_turns

MELT = "/usr/share/lammps/examples/melt/in.melt"
STEPS = 750
LIGHT = ("balanced", "profile-only")


def melt(
    name: str, launcher: Command, kind: type[Contestant] = Contestant, steps: int = STEPS
) -> Contestant:
    """The example, with a word on the pipe at each end of its time steps."""
    setup = Path(MELT).read_text().rpartition("\nrun")[0]
    signal = f'print "now" file {name}.pipe screen no'
    Path(f"{name}.in").write_text(f"{setup}\n{signal}\nrun {steps}\n{signal}\n")
    return kind(name, launcher, ["lmp", "-in", f"{name}.in", "-screen", "none", "-log", "none"])


def slowdown(launcher: Command, rounds: int) -> float:
    pairs = (time_in_turns(melt("a", []), melt("b", launcher)) for _ in range(rounds))
    return statistics.median(profiled / alone for alone, profiled in pairs)


def presets() -> None:
    if not has("lmp") or not has(MELT):
        return
    show("LAMMPS's melt beside itself", f"{slowdown([], 7):.3f}x", "the noise")
    for name in sorted(path.stem for path in (HERE.parent / "share/presets").glob("*.json")):
        launcher: Command = [SONDE.parent / "rocprof-sys-run", "-o", "presets", f"--preset={name}"]
        ratio = slowdown([*launcher, "--"], 7 if name in LIGHT else 3)
        target = "1.01x" if name in LIGHT else ""
        show(f"  --preset={name}", f"{ratio:.3f}x", "the program alone", target, ratio <= 1.01)
