#!/usr/bin/env python3
"""Checks that includes only point down the list of layers in docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "manual",
    "cli",
    "recorder",
    "export",
    "analysis",
    "devices",
    "binary",
    "plugins",
    "runtime",
    "settings",
    "format",
    "base",
]

# Code inside the program may not allocate, lock or print, so it gets only these from below.
SIGNAL_SAFE = {
    "base/clock.h",
    "base/common.h",
    "base/cursor.h",
    "base/hash.h",
    "format/exchange.h",
    "format/layout_id.h",
    "format/measures.h",
    "format/probe_note.h",
    "format/probes.h",
    "format/python_layout.h",
    "format/python_layouts.def",
    "format/vocabulary.h",
    "format/wire.h",
}
FOR_PLUGINS = {
    "runtime/glibc_locks.h",
    "runtime/next.h",
    "runtime/plugin.h",
    "runtime/sys.h",
    "runtime/unseen.h",
}


def fault(source: str, header: str) -> str:
    """Why `source` may not include `header`; empty if it may. Both are relative to src/."""
    layer, target = source.split("/")[0], header.split("/")[0]
    if target not in LAYERS:
        return "name it from src/"
    if LAYERS.index(target) < LAYERS.index(layer):
        return f"{target}/ is above {layer}/"
    if layer == "runtime" and target != layer and header not in SIGNAL_SAFE:
        return "it is not safe inside a program"
    is_own = Path(header).parent in (Path(source).parent, Path("plugins/forward"))
    if layer == "plugins" and not is_own and header not in SIGNAL_SAFE | FOR_PLUGINS:
        return "it is not part of the plug-in interface"
    return ""


def faults(root: Path) -> Iterator[str]:
    for path in sorted(root.rglob("*.[ch]")):
        source = path.relative_to(root).as_posix()
        for header in re.findall(r'(?m)^#include "(.*)"', path.read_text()):
            if reason := fault(source, header):
                yield f"src/{source} may not include {header}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parents[1] / "src")) or 0)
