"""A run's report, as tables that pandas takes as they are."""

from __future__ import annotations

import os

from . import _installation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Row = dict[str, Any]


class ReportError(Exception):
    """The run could not be read."""


def _flattened(members: Row, path: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in members.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{path}{key}.")
        else:
            yield path + key, value


class Report:
    """What `sonde report --format json` gives. Times are seconds, and an unknown is None."""

    def __init__(self, data: Row) -> None:
        self.data = data
        self.tables: dict[str, list[Row]] = {
            name: [dict(_flattened(row)) for row in rows]
            for name, rows in _flattened(data)
            if isinstance(rows, list) and all(isinstance(row, dict) for row in rows)
        }
        self.command: list[str] = data["command"]
        self.wall_s: float | None = data["wall_s"]
        self.health: Row = data["health"]
        self.processes = self.tables["processes"]
        self.functions = self.tables["functions"]
        self.regions = self.tables["regions"]
        self.counters = self.tables["counters"]
        self.marks = self.tables["marks"]
        self.findings = self.tables["findings"]

    def frame(self, table: str) -> Any:
        """One of `tables`, as a pandas DataFrame."""
        if table not in self.tables:
            raise KeyError(f"the report has no table {table!r}; it has {', '.join(self.tables)}")
        import pandas

        return pandas.DataFrame(self.tables[table])

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} {len(rows)}" for name, rows in self.tables.items() if rows)
        return f"<sonde.Report of {self.command}: {sizes}>"


def load(run: str | os.PathLike[str] | None = None) -> Report:
    """Reads a run's folder, or the newest run in an output folder, by default ./sonde-output.

    Warns if the recording is incomplete.
    """
    # A profiled program should not pay for these.
    import json
    import subprocess
    import warnings

    command = [os.path.join(_installation.prefix(), "bin", "sonde"), "report", "--format", "json"]
    if run is not None:
        command.append(os.path.abspath(run))
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if result.returncode:
        cause = result.stderr.decode(errors="replace").strip().removeprefix("sonde: ")
        raise ReportError(cause or f"sonde report ended with status {result.returncode}")

    report = Report(json.loads(result.stdout))
    if not report.health["complete"]:
        warnings.warn("the recording is incomplete; the report's health says why", stacklevel=2)
    return report
