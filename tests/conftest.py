import os
import resource
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")
import support  # noqa: E402
import turns  # noqa: E402
from browser import chromium  # noqa: E402

COMPILERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran"}


def pytest_configure(config):
    config.pluginmanager.register(turns)


@pytest.fixture(scope="session")
def home():
    """A folder that every user can read, since some tests run as another."""
    path = Path(tempfile.mkdtemp(prefix="sonde-tests-"))
    path.chmod(0o755)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A parent that uses posix_spawn, as make does, hands it down ignored.
    support.set_signal_32(signal.SIG_DFL)
    # A shell hands these down ignored to a job in the background.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    for name in [name for name in os.environ if name.startswith("ROCPROFSYS_")]:
        del os.environ[name]
    yield path
    shutil.rmtree(path)


@pytest.fixture(scope="session")
def prefix(home):
    """Sonde, installed and then moved. SONDE_PREFIX names an installation to test instead."""
    if "SONDE_PREFIX" in os.environ:
        return Path(os.environ["SONDE_PREFIX"])
    support.succeed(["cmake", "--install", support.BUILD, "--prefix", home / "installed"])
    return (home / "installed").rename(home / "moved")


@pytest.fixture
def scratch(home, monkeypatch):
    path = Path(tempfile.mkdtemp(dir=home))
    path.chmod(0o777)
    monkeypatch.chdir(path)
    # An mpirun that ends removes the session folder that another is about to use.
    monkeypatch.setenv("OMPI_MCA_orte_tmpdir_base", str(path.with_suffix(".mpi")))
    yield path
    shutil.rmtree(path)


@pytest.fixture
def sonde(prefix, scratch):
    return support.Sonde(prefix, scratch)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="session")
def build(home, prefix):
    """Compiles a test program, once for each set of flags."""
    built = {}

    def compile_program(source, *flags, compiler=None, name=None):
        source = support.PROGRAMS / source
        key = (source, flags, compiler, name)
        if key not in built:
            folder = home / f"program-{len(built)}"
            folder.mkdir(exist_ok=True)
            path = folder / (name or source.stem)
            api = [f"-L{prefix}/lib", "-lsonde", f"-Wl,-rpath,{prefix}/lib"]
            support.succeed(
                [
                    support.need(compiler or COMPILERS[source.suffix]),
                    "-O2",
                    "-g",
                    "-D_GNU_SOURCE",
                    "-pthread",
                    f"-I{prefix}/include",
                    f"-I{support.ROOT}/src",
                    source,
                    *flags,
                    "-o",
                    path,
                    *(api if "<sonde.h>" in source.read_text() else []),
                ],
                cwd=folder,
            )
            built[key] = path
        return built[key]

    return compile_program


@pytest.fixture(scope="session")
def go_program(home):
    environment = {
        **os.environ,
        "GOCACHE": str(home / "go-cache"),
        "GOPATH": str(home / "go"),
        "CGO_ENABLED": "1",
    }
    support.succeed(
        [support.need("go"), "build", "-o", home / "busy", support.PROGRAMS / "busy.go"],
        env=environment,
        cwd=home,
    )
    return home / "busy"


@pytest.fixture(scope="session")
def standin_rocm(build, home):
    """The folder of a stand-in ROCm. It has HIP as a library, and inside a program."""
    standins, folder = support.STANDINS, home / "rocm"
    shared = ("-shared", "-fPIC")
    register = build(standins / "rocm_register.c", *shared, name="librocprofiler-register.so")
    parts = [standins / f"rocm_{part}.c" for part in ("counters", "device", "dispatch")]
    parts = [part for part in parts if part.exists()]
    folder.mkdir()
    for path in [
        build(standins / "rocm_sdk.c", *parts, *shared, name="librocprofiler-sdk.so"),
        build(standins / "rocm_user.c", register, *shared, name="libamdhip64.so"),
        build(standins / "rocm_user.c", register),
    ]:
        (folder / path.name).hardlink_to(path)
    return folder


@pytest.fixture
def amd_machine(standin_rocm, scratch):
    """Gives the environment of a stand-in machine: MI210, MI300A, MI300X or RX6900XT.

    Each byte that a program appends to the file $STANDIN_WORK is one unit of work on the GPUs.
    """

    def environment(name, **variables):
        (scratch / "work").touch()
        return {
            **{key: value for key, value in os.environ.items() if "VISIBLE_DEVICES" not in key},
            "LD_LIBRARY_PATH": str(standin_rocm),
            "STANDIN_MACHINE": name,
            "STANDIN_WORK": str(scratch / "work"),
            **variables,
        }

    return environment


@pytest.fixture(scope="session")
def build_for_gpu(home, prefix):
    def compile_program(source, *flags):
        if not shutil.which("nvcc"):
            pytest.skip("no nvcc to build for the GPU")
        source = support.PROGRAMS / source
        api = [f"-I{prefix}/include", f"-L{prefix}/lib", "-lsonde", f"-Xlinker=-rpath={prefix}/lib"]
        support.succeed(
            ["nvcc", "-O2", "-arch=native", source, *api, *flags, "-o", home / source.stem]
        )
        return home / source.stem

    return compile_program
