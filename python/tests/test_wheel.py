"""The portable wheel, which has no MPI of its own, under mpirun. Other builds skip these."""

import shutil
import sys
from pathlib import Path

import pytest
from jobs import program, require, run

import slabshmem


@pytest.fixture
def mpirun() -> list[str]:
    if not (Path(slabshmem.__file__).parents[1] / "slabshmem.libs").exists():
        pytest.skip("this is not the portable wheel")
    require("mpi4py")
    launcher = shutil.which("mpirun")
    if not launcher:
        pytest.skip("there is no mpirun")
    options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-np", "2"]
    return [launcher, *options, sys.executable]


@pytest.mark.parametrize("transport", ["auto", "ucx"])
def test_a_plain_init_joins_the_ranks(mpirun: list[str], transport: str) -> None:
    text = """
        shmem.init()
        total = shmem.zeros(1, "int64")
        memoryview(total)[0] = shmem.my_pe() + 1
        shmem.all_reduce(total, total)
        print(f"sum {memoryview(total)[0]}")
    """
    assert run([*mpirun, *program(text)], ROCSHMEM_TRANSPORT=transport).count("sum 3") == 2


def test_an_exception_on_one_rank_ends_the_job(mpirun: list[str]) -> None:
    text = """
        shmem.init()
        word = shmem.zeros(1, "int64")
        1 / shmem.my_pe()
        shmem.wait_until(word, "==", 1)
    """
    assert "ZeroDivisionError" in run([*mpirun, *program(text)], 1)
