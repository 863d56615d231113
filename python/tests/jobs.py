"""Runs whole jobs. $OSHRUN names the launcher, if it is not oshrun on PATH."""

import importlib.util
import os
import shutil
import subprocess
import sys
import textwrap

import pytest

LOOPBACK = {
    "ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME": "lo",
    "GLOO_SOCKET_IFNAME": "lo",
    "UCX_NET_DEVICES": "lo",
    "UCX_TLS": "tcp,self",
    "OMPI_MCA_btl_tcp_if_include": "lo",
}
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "SLABSHMEM_CLAIMED_RANK"},
    **LOOPBACK,
}


def require(module: str) -> None:
    if not importlib.util.find_spec(module):
        pytest.skip(f"{module} is not installed")


def launcher(name: str, pes: int) -> list[str]:
    if name == "torchrun":
        require("torch")
        meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
        torchrun = [sys.executable, "-m", "torch.distributed.run", *meeting]
        return [*torchrun, f"--nproc-per-node={pes}", "--no-python", sys.executable]
    oshrun = shutil.which(os.environ.get("OSHRUN", "oshrun"))
    if not oshrun:
        pytest.skip("there is no oshrun")
    return [oshrun, "-np", str(pes), sys.executable]


def program(text: str) -> list[str]:
    return ["-c", "import slabshmem as shmem\n" + textwrap.dedent(text)]


def run(command: list[str], status: int = 0, **variables: str) -> str:
    job = subprocess.run(
        command,
        env={**ENVIRONMENT, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=240,
    )
    assert job.returncode == status, job.stdout
    return job.stdout
