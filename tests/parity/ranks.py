"""Starting the program as several ranks."""

import os
import shutil
import tempfile

import pytest

# Two launchers that share this folder race to make and remove it.
SESSIONS = tempfile.TemporaryDirectory(prefix="tamis-mpi-")
# The tests may run as root, and on fewer cores than ranks. Nothing leaves the loopback interface.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_orte_tmpdir_base": SESSIONS.name,
    "OMPI_MCA_mpi_yield_when_idle": "1",
    # Without this, mpirun sleeps for two seconds after a rank has failed.
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # Looking for network cards takes most of a rank's start.
    "OMPI_MCA_pml": "ob1",
    "HWLOC_COMPONENTS": "-gl,-opencl",
}


def mpirun(tamis, **environment):
    """The program that launches `tamis`, and its environment."""
    if not shutil.which("mpirun") or not (tamis.path.parent / "libtamis-mpi.so").exists():
        pytest.skip("Open MPI is not installed, or Tamis was built without it")
    return shutil.which("mpirun"), os.environ | MPI_ENVIRONMENT | environment
