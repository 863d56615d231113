"""Allocation, and views of other libraries."""

import copy
from typing import Any

import numpy
import pytest
from views import Views, own_heap, ring

import slabshmem as shmem

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"


@pytest.mark.parametrize("dtype", [*DTYPES.split(), "complex64", "complex128"])
def test_numpy_shares_every_dtype_through_both_protocols(dtype: str) -> None:
    array = shmem.zeros((2, 3), numpy.dtype(dtype))
    through_buffer, through_dlpack = numpy.asarray(array), numpy.from_dlpack(array)
    through_dlpack[1, 2] = 1
    assert through_buffer.dtype == through_dlpack.dtype == dtype == array.dtype
    assert through_buffer.tolist() == [[0, 0, 0], [0, 0, 1]]
    assert through_buffer.ctypes.data == array.address
    assert through_buffer.nbytes == array.nbytes


def test_two_views_share_memory(views: Views) -> None:
    array = shmem.zeros((4, 8), "float16", memory=views.memory)
    views.view(array)[1, 2] = 5
    assert views.read(views.view(array)).tolist()[1] == [0, 0, 5, 0, 0, 0, 0, 0]
    assert array.memory == views.memory


def test_bfloat16_goes_to_torch_and_not_to_numpy() -> None:
    torch = pytest.importorskip("torch")
    array = shmem.zeros(3, torch.bfloat16)
    assert torch.from_dlpack(array).dtype == torch.bfloat16
    with pytest.raises(TypeError, match="NumPy cannot view"):
        numpy.asarray(array)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), 5, [2, 2], numpy.int64(3)])
def test_shapes_mean_what_they_do_in_numpy(shape: Any) -> None:
    assert numpy.asarray(shmem.zeros(shape)).tolist() == numpy.zeros(shape).tolist()


@pytest.mark.parametrize("strategy", ["single", "pow2bins", "dlmalloc", "pinned"])
def test_zeros_clears_reused_memory_under_every_strategy(strategy: str) -> None:
    with own_heap(strategy=strategy, size=1 << 16) as heap:
        assert heap.strategy == strategy
        for _ in range(8):
            view = numpy.asarray(shmem.zeros(1 << 15, "uint8", heap=heap))
            assert not view.any()
            view[:] = 7
            assert heap.stats()[:3] == (1 << 16, 1 << 15, 1 << 15)
            del view


def test_unequal_sizes_raise_on_every_pe() -> None:
    me, n, _, _ = ring()
    if n == 1:
        pytest.skip("needs two PEs")
    with pytest.raises(ValueError, match="different sizes"):
        shmem.empty(8 + (me == n - 1))
    assert shmem.empty((2, 4) if me else 8).size == 8


@pytest.mark.parametrize("count", [1 << 21, 1 << 62, (1 << 40, 1 << 40)])
def test_exhaustion_is_memory_error_and_loses_nothing(count: Any) -> None:
    with own_heap(size=1 << 20) as heap:
        with pytest.raises(MemoryError, match="1048576 bytes free"):
            heap.empty(count)
        assert heap.empty(1 << 20, "uint8").nbytes == 1 << 20


@pytest.mark.parametrize(
    ("error", "arguments"),
    [
        (ValueError, {"shape": -1}),
        (ValueError, {"shape": (0, 1 << 62, 1 << 62)}),
        (TypeError, {"shape": 2.5}),
        (TypeError, {"shape": 1, "dtype": "float13"}),
        (TypeError, {"shape": 1, "dtype": numpy.dtype(">f4")}),
        (TypeError, {"shape": 1, "dtype": object}),
        (ValueError, {"shape": 1, "memory": "tape"}),
        (TypeError, {"shape": 1, "heap": "host"}),
    ],
)
def test_bad_allocations_raise(error: type[Exception], arguments: dict[str, Any]) -> None:
    with pytest.raises(error):
        shmem.zeros(**arguments)


def test_bad_heaps_raise_with_the_cause() -> None:
    with pytest.raises(ValueError, match="nonesuch"):
        shmem.Heap(strategy="nonesuch")
    with pytest.raises(ValueError, match="positive"):
        shmem.Heap(size=-1)
    with pytest.raises(ValueError, match="until finalize"):
        shmem.default_heap().close()


def test_pinned_memory_needs_no_gpu() -> None:
    with own_heap("pinned", size=1 << 16) as heap:
        assert numpy.asarray(heap.zeros(3)).tolist() == [0, 0, 0]
        assert heap.memory == "pinned"


def test_an_array_is_never_copied_by_accident() -> None:
    array = shmem.zeros(4)
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.deepcopy(array)
    with pytest.raises(BufferError, match="never copied"):
        numpy.from_dlpack(array, copy=True)


def test_a_slab_is_symmetric_memory_of_its_heap(views: Views) -> None:
    me, _, left, right = ring()
    with own_heap(views.memory, size=1 << 23) as heap:
        slab = shmem.Slab(heap, "pow2bins", 1 << 21)
        assert slab.stats()[:2] == (1 << 21, 0)
        assert heap.stats().used >= 1 << 21
        words = views.view(slab.array("int64"))
        shmem.put(words[-1:], views.private([me + 1]), right)
        shmem.barrier_all()
        views.expect(words[-1:], [left + 1])
        for owner in slab, heap:
            with pytest.raises(BufferError):
                owner.close()
        del words
        slab.reset()
        slab.close()
        assert heap.stats().used == 0
        with pytest.raises(ValueError, match="closed"):
            slab.stats()
