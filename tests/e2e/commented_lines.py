"""Finds a script's lines in a report by the comments that end them."""


def lines_by_comment(report, script):
    source = script.read_text().splitlines()
    return {
        source[row["line"] - 1].partition("  # ")[2]: row
        for row in reversed(report["python_lines"])
        if row["file"] == str(script) and row["line"] and "  # " in source[row["line"] - 1]
    }


def kernel_calls(row):
    return {kernel["name"]: kernel["calls"] for kernel in row["by_kernel"]}
