"""What watching for held locks costs."""

from harness import check_whole, compile_program, medians, printed, recorded, show


def locks() -> None:
    program = compile_program("free_locks")
    for index, what in enumerate(("one thread", "threads")):
        alone, ours = medians(
            3, printed([program], index), printed(recorded("locks", program), index)
        )
        show(
            f"free mutex, {what}",
            f"{ours - alone:+.1f} ns",
            f"{ours / alone:.2f}x the {alone:.1f} ns of a lock and unlock",
        )
    program = compile_program("contended_lock")
    alone, ours = medians(9, printed([program]), printed(recorded("locks", program)))
    show("two threads fighting for a mutex", f"{ours / alone:.2f}x", f"the {alone:.2f} s alone")
    check_whole("locks")
