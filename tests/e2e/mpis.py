"""How to build and launch programs with each MPI, on loopback alone."""

from dataclasses import dataclass

import pytest
from support import MPIRUN, need


@dataclass(frozen=True)
class Mpi:
    name: str
    options: tuple

    def build(self, build, source, *flags):
        """`build` is the fixture of that name."""
        compiler = "mpif90" if str(source).lower().endswith(".f90") else "mpicc"
        return build(source, *flags, compiler=f"{compiler}.{self.name}")

    def launcher(self, ranks):
        return [need(f"mpirun.{self.name}"), *self.options, "-n", str(ranks)]


# Naming the transport also spares each start the search for others.
OPEN_MPI = Mpi(
    "openmpi",
    (
        *MPIRUN[1:],
        *("--bind-to", "none", "--mca", "pml", "ob1", "--mca", "osc", "sm,pt2pt"),
        *("--mca", "mpi_yield_when_idle", "1"),
    ),
)
MPICH = Mpi("mpich", ("-launcher", "fork", "-iface", "lo", "-genv", "UCX_TLS", "self,sm"))
EACH_MPI = pytest.mark.parametrize("mpi", [OPEN_MPI, MPICH], ids=lambda mpi: mpi.name)
