"""Compares the line of each instruction of a large module with the interpreter's own answer."""

import argparse
import ctypes
import sys
import types

line_at = ctypes.CDLL(sys.argv[1]).line_at
true_line_at = ctypes.pythonapi.PyCode_Addr2Line
minor = sys.version_info.minor


def compare(code):
    table = code.co_lnotab if minor == 9 else code.co_linetable
    offsets = range(0, len(code.co_code), 2)
    for offset in offsets:
        true = true_line_at(ctypes.py_object(code), offset)
        ours = line_at(minor, table, len(table), code.co_firstlineno, offset)
        assert true < 0 or ours == true, (code, offset, ours, true)
    inner = [item for item in code.co_consts if isinstance(item, types.CodeType)]
    return len(offsets) + sum(map(compare, inner))


with open(argparse.__file__, encoding="utf-8") as file:
    print(compare(compile(file.read(), "argparse", "exec")))
