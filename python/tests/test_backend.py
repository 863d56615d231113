"""The PyTorch backend, in whole jobs."""

import sys
from collections.abc import Callable
from pathlib import Path

import pytest
from jobs import launcher, require, run

TESTS = Path(__file__).parent
IN_GROUP = ["-m", "pytest", "-qsx", "-p", "no:cacheprovider"]


def test_the_suite_passes_on_a_node() -> None:
    assert run([*launcher("torchrun", 3), *IN_GROUP, str(TESTS / "in_group")]).count(" passed") == 3


def run_with_every_rank_remote(command: list[str]) -> str:
    try:
        return run(command, ROCSHMEM_TRANSPORT="ucx")
    except AssertionError as error:
        if "set SLABSHMEM_UCX" in str(error) or "cannot load UCX" in str(error):
            pytest.skip("there is no UCX")
        raise


def test_the_operations_pass_with_every_rank_remote() -> None:
    command = [*launcher("torchrun", 2), *IN_GROUP, str(TESTS / "in_group/test_operations.py")]
    assert run_with_every_rank_remote(command).count(" passed") == 2


@pytest.mark.parametrize("run_jobs", [run, run_with_every_rank_remote])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_jobs_start_end_and_fail_in_order(device: str, run_jobs: Callable[..., str]) -> None:
    require("torch")
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    run_jobs([sys.executable, str(TESTS / "backend_jobs.py"), device])


def test_the_manuals_program_runs() -> None:
    text = (TESTS.parents[1] / "docs/pytorch.md").read_text()
    run([*launcher("torchrun", 2), "-c", text.split("```python\n")[1].split("```")[0]])


def test_pytorch_finds_the_backend_without_loading_the_package() -> None:
    require("torch")
    text = """import sys, torch.distributed as dist
assert "slabshmem" in dist.Backend.backend_list and "slabshmem" not in sys.modules
dist.init_process_group("slabshmem", store=dist.HashStore(), rank=0, world_size=1)
dist.barrier()"""
    run([sys.executable, "-c", text])
