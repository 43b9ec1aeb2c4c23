"""Programs on glibc 2.28, as in RHEL 8, which finds modules and cancels threads in other ways."""

import pytest
from pythons import install


@pytest.fixture(scope="module")
def old_build(build):
    root = install("glibc-2.28", "sysroot_linux-64=2.28") / "x86_64-conda-linux-gnu" / "sysroot"
    # The libgcc_s of this machine needs a newer glibc, and cancellation needs a libgcc_s.
    libgcc = install("libgcc", "libgcc") / "lib"
    flags = [
        f"--sysroot={root}",
        f"-B{root}/usr/lib64",
        f"-L{root}/usr/lib64",
        f"-L{root}/lib64",
        f"-Wl,--dynamic-linker={root}/lib64/ld-linux-x86-64.so.2",
        f"-Wl,--disable-new-dtags,-rpath,{root}/lib64:{libgcc}",
    ]
    return lambda source, *more: build(source, *flags, *more)


@pytest.mark.parametrize("flags", [[], ["--cpu=5000", "--sample-realtime"]])
@pytest.mark.parametrize(
    "source, mode",
    [
        ("stacks.c", "through_libc"),
        ("stacks.c", "in_handler"),
        ("threads.c", "cancels"),
        ("children.c", "every_way"),
    ],
)
def test_a_program_on_an_old_glibc(sonde, old_build, source, mode, flags):
    run = sonde.run_unharmed(old_build(source), mode, flags=flags)

    assert run.result.returncode == 0
    assert run.total_s("work") > 0.15
    assert run.health["stacks_truncated"] <= run.health["samples"] / 50


def test_probes_on_an_old_glibc(sonde, old_build):
    library = old_build("probed_library.c", "-shared", "-fPIC")
    run = sonde.run_unharmed(
        old_build("probed.c", "-ldl"), "load", library, library, flags=["--functions=^t_"]
    )

    assert run.calls == {"t_library": 6}
