#!/usr/bin/env python3
"""python_layouts.py PYTHON...: prints src/format/python_layouts.def from their headers.

Give it the first and the last release of each version, and any between them that changes a value.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

FIRST_MINOR = 9
THREAD, CODE, FRAME = "PyThreadState", "PyCodeObject", "_PyInterpreterFrame"


def at(structure: str, member: str) -> str:
    return f"offsetof({structure}, {member})"


# For each field of struct python_layout, its value in C from each minor version on; "" for none.
FIELDS: dict[str, dict[int, str]] = {
    "runtime_finalizing": {9: at("_PyRuntimeState", "_finalizing"), 13: ""},
    "runtime_finalizing_told": {13: at("_Py_DebugOffsets", "runtime_state.finalizing")},
    "thread_frame": {9: at(THREAD, "frame"), 11: "", 13: at(THREAD, "current_frame")},
    "thread_cframe": {11: at(THREAD, "cframe"), 13: ""},
    "cframe_frame": {11: at("_PyCFrame", "current_frame"), 13: ""},
    "cframe_previous": {11: at("_PyCFrame", "previous"), 13: ""},
    "thread_interpreter": {9: at(THREAD, "interp")},
    "frame_previous": {9: at("PyFrameObject", "f_back"), 11: at(FRAME, "previous")},
    "frame_code": {
        9: at("PyFrameObject", "f_code"),
        11: at(FRAME, "f_code"),
        13: at(FRAME, "f_executable"),
    },
    "frame_size": {9: at("PyFrameObject", "f_localsplus"), 11: at(FRAME, "localsplus")},
    "frame_instruction": {
        9: at("PyFrameObject", "f_lasti"),
        11: at(FRAME, "prev_instr"),
        13: at(FRAME, "instr_ptr"),
    },
    "frame_is_entry": {11: at(FRAME, "is_entry"), 12: ""},
    "frame_owner": {11: at(FRAME, "owner")},
    "owner_generator": {11: "FRAME_OWNED_BY_GENERATOR"},
    "owner_shim": {12: "FRAME_OWNED_BY_CSTACK", 14: "FRAME_OWNED_BY_INTERPRETER"},
    "code_tag_bits": {9: "0", 14: "Py_TAG_BITS"},
    "code_name": {9: at(CODE, "co_name"), 11: at(CODE, "co_qualname")},
    "code_file": {9: at(CODE, "co_filename")},
    "code_first_line": {9: at(CODE, "co_firstlineno")},
    "code_lines": {9: at(CODE, "co_lnotab"), 10: at(CODE, "co_linetable")},
    "code_size": {9: f"sizeof({CODE})", 11: at(CODE, "co_code_adaptive")},
    "code_instructions": {11: at(CODE, "co_code_adaptive")},
    "code_first_traceable": {11: at(CODE, "_co_firsttraceable")},
    "code_version": {12: at(CODE, "co_version")},
    "object_type": {9: at("PyObject", "ob_type")},
    "object_size": {9: at("PyVarObject", "ob_size")},
    "type_basic_size": {9: at("PyTypeObject", "tp_basicsize")},
    "bytes_data": {9: at("PyBytesObject", "ob_sval")},
    "string_length": {9: at("PyASCIIObject", "length")},
    "string_state": {9: at("PyASCIIObject", "state")},
    "string_ascii_data": {9: "sizeof(PyASCIIObject)"},
    "string_compact_data": {9: "sizeof(PyCompactUnicodeObject)"},
    "string_kind_mask": {9: "STATE_MASK(kind)"},
    "string_compact_mask": {9: "STATE_MASK(compact)"},
    "string_ascii_mask": {9: "STATE_MASK(ascii)"},
}

# The members of _Py_DebugOffsets that say the same as one of our fields.
TOLD = {
    "thread_state.current_frame": "thread_frame",
    "interpreter_frame.previous": "frame_previous",
    "interpreter_frame.executable": "frame_code",
    "interpreter_frame.instr_ptr": "frame_instruction",
    "interpreter_frame.localsplus": "frame_size",
    "interpreter_frame.owner": "frame_owner",
    "code_object.qualname": "code_name",
    "code_object.filename": "code_file",
    "code_object.firstlineno": "code_first_line",
    "code_object.linetable": "code_lines",
    "code_object.co_code_adaptive": "code_instructions",
    "bytes_object.ob_sval": "bytes_data",
    "unicode_object.length": "string_length",
    "unicode_object.state": "string_state",
    "unicode_object.asciiobject_size": "string_ascii_data",
}

PROGRAM = """
#define Py_BUILD_CORE
#define NDEBUG
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#include <internal/pycore_stackref.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#ifdef Py_GIL_DISABLED
#error "the table is of builds that have the GIL"
#endif
#define STATE_MASK(bits) \\
    ({ PyASCIIObject s = {0}; int word; s.state.bits--; memcpy(&word, &s.state, 4); word; })
"""

HEADING = """\
/*
 * Made by scripts/python_layouts.py from CPython's headers; do not edit. A row's comment names the
 * releases that gave its values.
 */"""


def evaluate(include: str, expressions: list[str]) -> list[int]:
    prints = "".join(f'printf("%d\\n", (int)({one}));\n' for one in expressions)
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "layout"
        subprocess.run(
            [os.environ.get("CC", "gcc"), "-O1", "-w", f"-I{include}", "-xc", "-", "-o", program],
            input=f"{PROGRAM}int main(void) {{\n{prints}}}\n",
            text=True,
            check=True,
        )
        return [int(word) for word in subprocess.check_output([program]).split()]


def measure(python: str) -> tuple[int, int, list[str]]:
    """The minor and micro version, and the initialisers of the layout."""
    ask = "import sys, sysconfig; print(*sys.version_info[1:3], sysconfig.get_path('include'))"
    words = subprocess.check_output([python, "-ISc", ask], text=True).strip().split(" ", 2)
    minor, micro, include = int(words[0]), int(words[1]), words[2]
    if minor < FIRST_MINOR:
        sys.exit(f"{python} is 3.{minor}; the table starts at 3.{FIRST_MINOR}")

    def expression(since: dict[int, str]) -> str:
        return since.get(max((first for first in since if first <= minor), default=0)) or "-1"

    told = [at("_Py_DebugOffsets", member) for member in TOLD] if minor >= 13 else []
    numbers = evaluate(include, [*map(expression, FIELDS.values()), *told])
    values = dict(zip(FIELDS, numbers))
    items = [f".{name}={value}" for name, value in values.items()]
    for index, (place, name) in enumerate(zip(numbers[len(FIELDS) :], TOLD.values())):
        items.append(f".told[{index}]={{{place},{values[name]}}}")
    return minor, micro, items


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    releases = sorted(map(measure, sys.argv[1:]))
    print(HEADING)
    last_minor = None
    for (minor, items), alike in itertools.groupby(releases, lambda one: (one[0], one[2])):
        micros = sorted({micro for _, micro, _ in alike})
        print("\n/* " + ", ".join(f"3.{minor}.{micro}" for micro in micros) + " */")
        start = [f".minor={minor}", f".first_micro={micros[0] if minor == last_minor else 0}"]
        print(textwrap.fill("{" + ", ".join(start + items) + "},", 100, subsequent_indent=" "))
        last_minor = minor


if __name__ == "__main__":
    main()
