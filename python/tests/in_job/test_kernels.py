"""Kernels that CuPy and Triton compile at run time."""

from pathlib import Path

import numpy
import pytest
from views import Views, own_heap, ring

import slabshmem as shmem

THREADS = 64


def test_the_package_carries_the_headers() -> None:
    assert (Path(shmem.get_include()) / "shmemx_device.h").is_file()
    with pytest.raises(TypeError, match="RawKernel"):
        shmem.module_register(1234)


@pytest.mark.parametrize("gpu", ["cupy-device"], indirect=True)
@pytest.mark.parametrize("size", [1 << 22, None])
def test_a_raw_kernel_allocates_from_a_slab_and_communicates(gpu: Views, size: int | None) -> None:
    _, n, left, _ = ring()
    source = (Path(__file__).parents[3] / "tests/modules/ring.cu").read_text()
    kernel = gpu.module.RawKernel(source, "ring", ("-std=c++17", f"-I{shmem.get_include()}"))
    shmem.module_register(kernel)
    received, total = gpu.zeros(THREADS), gpu.zeros(THREADS)
    with own_heap("device") as heap:
        slab = shmem.Slab(heap, size=size)
        by_value = numpy.frombuffer(slab.handle, [("bytes", "u1", len(slab.handle))])
        kernel((1,), (THREADS,), (by_value, received, total))
        gpu.wait()
        gpu.expect(received, 1000 * left + numpy.arange(THREADS))
        gpu.expect(total, 1000 * sum(range(n)) + n * numpy.arange(THREADS))
        assert slab.stats().blocks == 0
    shmem.module_unregister(kernel)
    with pytest.raises(ValueError, match="not compiled from one source with"):
        shmem.module_register(gpu.module.RawKernel('extern "C" __global__ void f() {}', "f"))


@pytest.mark.parametrize("gpu", ["torch-device"], indirect=True)
def test_a_triton_kernel_stores_through_peer(gpu: Views) -> None:
    pytest.importorskip("triton")
    from triton_kernel import store

    me, _, left, right = ring()
    received = gpu.zeros(1)
    store[(1,)](shmem.peer(received, right), me + 100)
    shmem.barrier_all()
    gpu.expect(received, [left + 100])
