"""These tests of the PyTorch backend run on every rank. test_backend.py starts them."""

import os
import sys
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import pytest
import torch
import torch.distributed as dist


@pytest.fixture(scope="session", autouse=True)
def world() -> Iterator[None]:
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    dist.init_process_group("slabshmem", timeout=timedelta(seconds=120))
    yield
    dist.destroy_process_group()


@pytest.fixture(scope="session")
def gloo(world: None) -> Any:
    return dist.new_group(backend="gloo")


@pytest.fixture
def gpu() -> str:
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request: pytest.FixtureRequest) -> str:
    return "cpu" if request.param == "cpu" else str(request.getfixturevalue("gpu"))


@pytest.hookimpl(trylast=True)
def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """The other ranks would wait for one that has failed."""
    if report.failed:
        print(f"\n{report.nodeid}\n{report.longreprtext}", file=sys.stderr, flush=True)
        os._exit(1)
