"""Reads, adds up and writes the coverage.json of `rocprof-sys-instrument --coverage`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path


@dataclass
class Detail:
    """A function or a block, and how often it ran."""

    count: int
    line: int
    address: int
    module: str
    function: str
    source: str


@dataclass
class Places:
    addresses: set[int] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)
    functions: set[str] = field(default_factory=set)


def _fraction(part: int, whole: int) -> float:
    return part / whole if whole else 0.0


@dataclass
class Summary:
    """`count` of the `size` places ran."""

    count: int
    size: int
    covered: Places
    possible: Places

    def get_code_coverage(self) -> float:
        return _fraction(self.count, self.size)

    def get_module_coverage(self) -> float:
        return _fraction(len(self.covered.modules), len(self.possible.modules))

    def get_function_coverage(self) -> float:
        return _fraction(len(self.covered.functions), len(self.possible.functions))

    def get_uncovered_modules(self) -> set[str]:
        return self.possible.modules - self.covered.modules

    def get_uncovered_functions(self) -> set[str]:
        return self.possible.functions - self.covered.functions


def load(filename: str | os.PathLike[str]) -> tuple[Summary, list[Detail]]:
    try:
        coverage = json.loads(Path(filename).read_bytes())["rocprofsys"]["coverage"]
        summary = coverage["summary"]
        covered, possible = (
            Places(**{kind: set(members) for kind, members in summary[key].items()})
            for key in ("covered", "possible")
        )
        details = [
            Detail(*(row[name] for name in Detail.__annotations__)) for row in coverage["details"]
        ]
        return Summary(summary["count"], summary["size"], covered, possible), details
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{filename} is not a coverage.json of rocprof-sys: {error!r}") from None


def save(
    summary: Summary, details: Iterable[Detail], filename: str | os.PathLike[str] = "coverage.json"
) -> None:
    fractions = {
        "total": summary.get_code_coverage(),
        "addresses": summary.get_code_coverage(),
        "modules": summary.get_module_coverage(),
        "functions": summary.get_function_coverage(),
    }
    coverage = {
        "summary": {**asdict(summary), "coverage": fractions},
        "details": [asdict(detail) for detail in details],
    }
    text = json.dumps({"rocprofsys": {"coverage": coverage}}, indent=1, default=sorted)
    path = Path(os.fspath(filename).removesuffix(".json") + ".json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n")


def _added_up(details: Iterable[Detail]) -> list[Detail]:
    totals: dict[tuple[str, str, int], Detail] = {}
    for detail in details:
        place = (detail.module, detail.function, detail.address)
        totals.setdefault(place, replace(detail, count=0)).count += detail.count
    return list(totals.values())


def concat(first: list[Detail], second: list[Detail]) -> list[Detail]:
    """The places of both, with their counts added, the largest first."""
    both = _added_up(first + second)
    return get_top(both, len(both))


def _places(details: list[Detail]) -> Places:
    return Places(
        {detail.address for detail in details},
        {detail.module for detail in details},
        {detail.function for detail in details},
    )


def get_summary(details: Iterable[Detail]) -> Summary:
    possible = _added_up(details)
    covered = [detail for detail in possible if detail.count]
    return Summary(len(covered), len(possible), _places(covered), _places(possible))


def get_top(details: Iterable[Detail], n: int = 10) -> list[Detail]:
    return sorted(details, key=lambda detail: -detail.count)[:n]


def get_bottom(details: Iterable[Detail], n: int = 10) -> list[Detail]:
    return sorted(details, key=lambda detail: detail.count)[:n]
