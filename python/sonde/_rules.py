"""Which Python calls become regions, and under what labels: rocprof-sys's filters."""

from __future__ import annotations

import os
import re
import sys

from . import _native

FILTERS = (
    "restrict_functions",
    "include_functions",
    "exclude_functions",
    "restrict_modules",
    "include_modules",
    "exclude_modules",
)
_LIBRARY = os.path.dirname(os.__file__)
# The interpreter's plumbing. Later versions freeze most of it, which hides it too.
_PLUMBING = tuple(
    os.path.join(_LIBRARY, name)
    for name in ("threading.py", "runpy.py", "importlib/", "json/encoder.py", "json/decoder.py")
)
_OURS = tuple(
    os.path.join(os.path.dirname(os.path.dirname(__file__)), name)
    for name in ("sonde/", "rocprofsys/")
)
# rocprof-sys reads expressions as grep -E does; `re` lacks only these.
_POSIX_CLASSES = {
    "[:alpha:]": "a-zA-Z",
    "[:digit:]": "0-9",
    "[:alnum:]": "a-zA-Z0-9",
    "[:upper:]": "A-Z",
    "[:lower:]": "a-z",
    "[:xdigit:]": "0-9a-fA-F",
    "[:space:]": r"\s",
    "[:blank:]": r" \t",
    "[:punct:]": r"!-/:-@\[-`{-~",
    "[:print:]": " -~",
    "[:graph:]": "!-~",
    "[:cntrl:]": r"\x00-\x1f\x7f",
}


class Config:
    """The options of tracing. A change takes effect at the next outermost start."""

    trace_c = False
    include_internal = False
    include_args = False
    include_line = False
    include_filename = False
    full_filepath = False
    annotate_trace = False
    verbosity = 0

    def __init__(self) -> None:
        self.restrict_functions: list[str] = []
        self.include_functions: list[str] = []
        self.exclude_functions: list[str] = []
        self.restrict_modules: list[str] = []
        self.include_modules: list[str] = []
        self.exclude_modules: list[str] = []


config = Config()


def compile_filter(text: str, where: str) -> re.Pattern[str]:
    pattern = text
    for name, members in _POSIX_CLASSES.items():
        pattern = pattern.replace(name, members)
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(
            f"{where} {text!r} is not a regular expression: {error}; "
            "write .* for any text, and \\ before a special character"
        ) from None


def _texts(options: Config, name: str) -> tuple[str, ...]:
    texts = getattr(options, name)
    return (texts,) if isinstance(texts, str) else tuple(texts)


def _is_anonymous(name: str) -> bool:
    return name.startswith("<") and name.endswith(">")


class Rules:
    """A `Config` as it was at one moment, as the `choose` of `_native.start_tracing`."""

    def __init__(self, options: Config) -> None:
        self.filters = {
            name: [compile_filter(text, name) for text in _texts(options, name)] for name in FILTERS
        }
        self.shows_ours = options.include_internal
        self.shows_arguments = options.include_args
        self.shows_line = options.include_line
        self.shows_path = options.full_filepath
        self.shows_file = options.include_filename or options.full_filepath
        self.explains = options.verbosity >= 2

    # The hook keeps its answers for as long as it is given equal rules.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and vars(self) == vars(other)

    def __call__(self, name: str, file: str, line: int) -> str | int:
        if not self.shows_ours and (file.startswith(_OURS) or file == _native.__name__):
            return _native.SKIP
        reason = self._reason_to_leave(name, file)
        if self.explains and sys.__stderr__:
            verdict = f"left out by {reason}" if reason else "traced"
            print(f"sonde: {name!r} in {file!r}: {verdict}", file=sys.__stderr__)
        if reason:
            return _native.PRUNE if reason == "exclude_functions" else _native.SKIP
        return self._label(name, file, line)

    def _matches(self, kind: str, *texts: str) -> bool:
        return any(pattern.search(text) for pattern in self.filters[kind] for text in texts)

    def _reason_to_leave(self, name: str, file: str) -> str | None:
        bare = name.rpartition(".")[2]
        if self.filters["restrict_functions"]:
            return None if self._matches("restrict_functions", name, bare) else "restrict_functions"
        if self._matches("include_functions", name, bare):
            return None
        if self._matches("exclude_functions", name, bare):
            return "exclude_functions"
        if _is_anonymous(bare):
            return "default"
        if self.filters["restrict_modules"]:
            return None if self._matches("restrict_modules", file) else "restrict_modules"
        if self._matches("include_modules", file):
            return None
        if self._matches("exclude_modules", file):
            return "exclude_modules"
        return "default" if _is_anonymous(file) or file.startswith(_PLUMBING) else None

    def _label(self, name: str, file: str, line: int) -> str:
        if not line:  # a C function
            return name
        name += _native.ARGUMENTS if self.shows_arguments else ""
        place = f":{line}" if self.shows_line else ""
        if not self.shows_file:
            return name + place
        return f"[{name}][{file if self.shows_path else os.path.basename(file)}{place}]"


def start(*, all_threads: bool = True) -> None:
    """Traces calls as `config` says, until `_native.stop_tracing`. ValueError for a bad filter."""
    _native.start_tracing(
        Rules(config),
        c_calls=bool(config.trace_c),
        annotate=bool(config.annotate_trace),
        all_threads=all_threads,
    )
