"""These tests run on every PE of a job of any size. test_jobs.py runs them under each launcher."""

import importlib.util
import sys
from collections.abc import Iterator

import pytest
from views import VIEWS, Views

import slabshmem as shmem


@pytest.fixture(scope="session", autouse=True)
def job() -> Iterator[None]:
    shmem.init()
    yield
    shmem.finalize()


@pytest.fixture(autouse=True)
def in_step() -> Iterator[None]:
    yield
    shmem.barrier_all()


@pytest.hookimpl(trylast=True)
def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """The other PEs would wait for one that has failed."""
    if report.failed and shmem.is_initialized() and shmem.n_pes() > 1:
        print(f"\nPE {shmem.my_pe()}: {report.nodeid}\n{report.longreprtext}", file=sys.stderr)
        shmem.global_exit(1)


@pytest.fixture(scope="session")
def has_gpu(job: None) -> bool:
    try:
        shmem.Heap("device", size=1 << 21).close()
    except RuntimeError:
        return False
    return True


def _views(request: pytest.FixtureRequest, has_gpu: bool) -> Views:
    library, memory = request.param.split("-")
    if memory != "host" and not has_gpu:
        pytest.skip("there is no GPU")
    if not importlib.util.find_spec(library):
        pytest.skip(f"{library} is not installed")
    try:
        shmem.default_heap(memory)
    except NotImplementedError as error:
        pytest.skip(str(error))
    return VIEWS[library](memory)


_ON_GPU = ["torch-device", "cupy-device"]


@pytest.fixture(params=["numpy-host", "torch-host", "numpy-pinned", "torch-managed", *_ON_GPU])
def views(request: pytest.FixtureRequest, has_gpu: bool) -> Views:
    return _views(request, has_gpu)


@pytest.fixture(params=_ON_GPU)
def gpu(request: pytest.FixtureRequest, has_gpu: bool) -> Views:
    return _views(request, has_gpu)
