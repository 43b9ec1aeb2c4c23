# ruff: noqa: F403, F405
from pathlib import Path

from spack.package import *
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Sonde(CMakePackage):
    """A whole-application profiler: native and Python stacks, MPI calls and GPU work on one
    timeline, with no rebuild. It needs no MPI, CUDA, ROCm or Python to build."""

    # The checkout that this recipe lies in.
    git = Path(__file__).resolve().parents[6].as_uri()

    license("MIT")

    version("main", branch="main")

    variant("papi", default=True, description="Count CPU events")
    variant("otf2", default=True, description="Export OTF2 archives")
    variant("rocprof", default=False, description="Stand in for rocprof-sys and rocprofv3")

    requires("platform=linux target=x86_64:", msg="Sonde runs only on x86-64 Linux")

    depends_on("c", type="build")
    depends_on("cmake@3.20:", type="build")
    depends_on("elfutils")
    depends_on("expat")
    depends_on("jansson")
    depends_on("libdeflate")
    depends_on("libiberty+pic")
    depends_on("sqlite")
    depends_on("zstd")
    depends_on("zycore-c")
    depends_on("zydis@4")
    depends_on("papi+shared", when="+papi")
    depends_on("libpfm4", when="+papi")
    depends_on("otf2@3", when="+otf2")

    sanity_check_is_file = ["bin/sonde", "lib/sonde/libsonde-runtime.so"]

    def cmake_args(self) -> list:
        return [
            self.define_from_variant("SONDE_PAPI", "papi"),
            self.define_from_variant("SONDE_OTF2", "otf2"),
            self.define_from_variant("SONDE_ROCPROF_NAMES", "rocprof"),
        ]

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        env.prepend_path("PYTHONPATH", join_path(self.prefix.lib, "python", "site-packages"))
