"""The tarball, the debs and the rpms: what they hold and ask for, and that it runs."""

import os
import re
from pathlib import Path

import pytest
from support import BUILD, ROOT, Sonde, need, succeed

BORROWED_NAME = r"rocprof|likwid|modulefiles"
# What `sonde python` imports, and the manual: neither is on any search path.
PRIVATE = ("usr/lib/sonde/", "usr/share/doc/")


def files_under(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


def check_split(own, compat):
    assert not own & compat
    assert not [f for f in own if re.search(BORROWED_NAME, f) and not f.startswith(PRIVATE)]
    assert not [f for f in compat if not re.search(f"{BORROWED_NAME}|compat", f)]
    assert {
        "usr/bin/sonde",
        "usr/include/sonde.h",
        "usr/lib/libsonde.so.1",
        "usr/share/man/man1/sonde-run.1.gz",
        "usr/share/man/man7/sonde-settings.7.gz",
        "usr/share/bash-completion/completions/sonde",
        "usr/share/fish/vendor_completions.d/sonde.fish",
    } <= own
    assert {
        "usr/bin/rocprofv3",
        "usr/include/sonde/likwid/likwid-marker.h",
        "usr/lib/librocprof-sys-user.so.1",
        "usr/share/man/man1/rocprof-sys-run.1.gz",
        "usr/share/bash-completion/completions/rocprofv3",
        "usr/share/modulefiles/rocprofiler-systems/.modulerc",
    } <= compat


def test_what_runs_in_the_program_needs_only_glibc_2_28(prefix):
    libraries = [path for path in prefix.glob("lib/**/*.so") if path.parent.name != "bundled"]

    assert {"libsonde-runtime.so", "libsonde.so", "librocprof-sys-user.so", "_native.so"} <= {
        path.name for path in libraries
    }
    for library in libraries:
        headers = succeed([need("objdump"), "-p", library])
        for name in re.findall(r"NEEDED +(\S+)", headers):
            assert re.match(r"(libc|libdl|libpthread|ld-linux)\b", name), library
        for version in re.findall(r"\bGLIBC_(\S+)", headers):
            assert re.fullmatch(r"2(\.\d+)+", version), library
            assert int(version.split(".")[1]) <= 28, library


def test_the_tarball_needs_only_glibc(build, scratch):
    need("patchelf")
    tarball = Path(succeed([ROOT / "scripts/dist", BUILD, scratch]).strip())
    succeed(["tar", "xf", tarball])
    unpacked = Sonde(scratch / tarball.name.removesuffix(".tar.gz"), scratch)
    # A module's libraries are for the program, not for the command.
    (scratch / "libzstd.so.1").write_text("not a library")
    loaded = succeed(["ldd", unpacked.path], env={**os.environ, "LD_LIBRARY_PATH": str(scratch)})

    outside = re.findall(rf"(\S+) => (?!{unpacked.prefix})", loaded)
    assert set(outside) <= {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0"}
    assert (unpacked.prefix / "share/man/man1/rocprofv3.1").exists()
    assert list(unpacked.prefix.glob("share/doc/sonde/licenses/*zstd*"))
    assert unpacked.run(build("children.c"), "exec_fails").total_s("work") > 0.15


def test_the_debs(build, scratch):
    if not Path("/etc/debian_version").exists():
        pytest.skip("only Debian and its kin can work out a deb's dependencies")
    need("dpkg-shlibdeps")
    own, compat = succeed([ROOT / "packaging/deb/make_debs", BUILD, scratch]).split()
    succeed(["dpkg-deb", "-x", own, "own"])
    succeed(["dpkg-deb", "-x", compat, "compat"])
    version = succeed(["dpkg-deb", "-f", own, "Version"]).strip()

    check_split(files_under(scratch / "own"), files_under(scratch / "compat"))
    assert re.search(
        "libc6.*libdw1.*libzstd1.*libzydis", succeed(["dpkg-deb", "-f", own, "Depends"])
    )
    assert f"sonde (= {version})" in succeed(["dpkg-deb", "-f", compat, "Depends"])
    assert "MIT License" in (scratch / "own/usr/share/doc/sonde/copyright").read_text()
    assert os.listdir("own/usr/lib/python3/dist-packages") == ["sonde"]

    alone = Sonde(scratch / "own/usr", scratch)
    assert alone.run(build("children.c"), "exec_fails").total_s("work") > 0.15
    (scratch / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user NONE)\nfind_package(sonde REQUIRED)\n"
        "get_target_property(kind sonde::sonde TYPE)\n"
    )
    succeed(["cmake", "-S", ".", "-B", "out", f"-DCMAKE_PREFIX_PATH={alone.prefix}"])


def test_the_rpms(scratch):
    need("patchelf")
    need("rpmbuild")
    own, compat = sorted(succeed([ROOT / "packaging/rpm/make_rpms", BUILD, scratch]).split())

    def ask(package, *question):
        return succeed(
            ["rpm", f"--dbpath={scratch}/database", "-qp", *question, package]
        ).splitlines()

    def files(package):
        rows = ask(package, "--qf", "[%{FILEMODES:perms} %{FILENAMES}\n]")
        return {row.partition(" /")[2] for row in rows if not row.startswith("d")}

    check_split(files(own), files(compat))
    assert not {"/usr", "/usr/bin", "/usr/lib", "/usr/share/man/man1"} & set(ask(own, "--list"))
    assert "/usr/share/doc/sonde/LICENSE" in ask(own, "--licensefiles")
    assert not [name for name in ask(own, "--provides") if "sonde" not in name]
    assert any(name.startswith("glibc >= 2.") for name in ask(own, "--requires"))
    for name in ask(own, "--requires") + ask(compat, "--requires"):
        assert re.match(r"rpmlib|rtld|/s?bin/|glibc|sonde = |lib(c|dl|pthread)\.so|ld-linux", name)
