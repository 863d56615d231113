"""Triton's kernels that allocate and communicate."""

import importlib
import logging
import sys
from collections.abc import Iterator
from typing import Any

import pytest
from views import own_heap, ring

import slabshmem as shmem

torch = pytest.importorskip("torch")


@pytest.fixture
def kernels(has_gpu: bool) -> Iterator[Any]:
    if not has_gpu:
        pytest.skip("there is no GPU")
    pytest.importorskip("triton")
    logging.disable(logging.WARNING)  # pytest would keep Inductor's, with the tensors in its frames
    yield importlib.import_module("triton_calls")
    logging.disable(logging.NOTSET)
    torch.compiler.reset()


@pytest.fixture
def slab(kernels: Any) -> Iterator[shmem.Slab]:
    with own_heap("device") as heap:
        yield (made := shmem.Slab(heap))
        assert made.stats().blocks == 0


def words(*shape: int) -> Any:
    return torch.zeros(shape, dtype=torch.int64, device="cuda")


def test_an_unknown_release_is_named(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in [name for name in sys.modules if name.startswith("slabshmem.triton")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "triton", type("triton", (), {"__version__": "3.60.1"}))
    with pytest.raises(ImportError, match=r"does not know Triton 3\.60\.1"):
        importlib.import_module("slabshmem.triton")


def test_a_slab_in_host_memory_has_no_pointer() -> None:
    with own_heap("host") as heap, pytest.raises(ValueError, match="host memory"):
        _ = shmem.Slab(heap).pointer


@pytest.mark.parametrize("is_compiled", [False, True])
def test_each_program_allocates_once(kernels: Any, slab: shmem.Slab, is_compiled: bool) -> None:
    sizes = torch.arange(500, device="cuda") ** 2 % 9973
    blocks, allocate, sum_and_free = words(500), kernels.allocate, kernels.sum_and_free

    def take(sizes: Any, blocks: Any) -> None:
        allocate[(500,)](slab.pointer, sizes, blocks)

    def give(sizes: Any, blocks: Any) -> Any:
        sums = torch.empty_like(sizes)
        sum_and_free[(500,)](slab.pointer, sizes, blocks, sums)
        return sums + 1

    first, second = (torch.compile(f, fullgraph=True) if is_compiled else f for f in (take, give))
    first(sizes, blocks)
    assert slab.stats().blocks == 499
    assert torch.equal(second(sizes, blocks), sizes * torch.arange(500, device="cuda") + 1)


@pytest.mark.parametrize(("rows", "columns"), [(2, 4), (64, 64)])
def test_each_element_allocates_once(kernels: Any, slab: Any, rows: int, columns: int) -> None:
    count = rows * columns
    at = torch.arange(3 * count, device="cuda")
    sizes, blocks, offsets = at % 7 * 40, words(3 * count), words(3, columns, rows)
    kernels.allocate_each[(3,)](slab.pointer, sizes, blocks, offsets, rows, columns)
    assert slab.stats().blocks == sizes.count_nonzero() == len(blocks.unique()) - 1
    kernels.read_and_free_each[(3,)](slab.pointer, offsets.mT.contiguous(), blocks, count)
    assert torch.equal(blocks, at.where(sizes > 0, -1))


def test_a_tuned_matrix_product_goes_through_a_block(kernels: Any, slab: shmem.Slab) -> None:
    matrix = torch.randint(-4, 5, (64, 64), device="cuda").half()
    result = torch.zeros(64, 64, device="cuda")
    expected = (matrix.cpu().float() @ matrix.cpu().float()).cuda()
    for _ in range(2):  # the second time from the cache on disk
        kernels.square[(1,)](slab.pointer, matrix, result.zero_(), 64)
        assert torch.equal(result, expected)
        kernels.square.fn.device_caches.clear()
    kernels.square.fn[(1,)](slab.pointer, matrix, result.zero_(), 64, num_warps=4)
    assert torch.equal(result, expected)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_every_way_reaches_the_next_pe(kernels: Any, is_compiled: bool) -> None:
    me, _, left, _ = ring()
    own, inbox, signals = (
        torch.from_dlpack(shmem.zeros(shape, "int64", memory="device"))
        for shape in (64, (5, 64), 2)
    )
    negative, seen = torch.full((1,), -1, dtype=torch.int32, device="cuda"), words(4, 64)
    own.copy_(torch.arange(64) + 1000 * me)
    signals.fill_(10)
    kernel = kernels.ring

    def launch(*tensors: Any) -> None:
        kernel[(1,)](*tensors, 64)

    run = torch.compile(launch, fullgraph=True) if is_compiled else launch
    run(own, inbox, signals, negative, seen)
    assert torch.cat((inbox, seen)).tolist() == [[1000 * left + i for i in range(64)]] * 9
    assert signals.tolist() == [5, 13]


def test_misuse_does_not_compile(kernels: Any, slab: shmem.Slab) -> None:
    error = importlib.import_module("triton").CompilationError
    for case, text in enumerate(("must be a scalar", "fp32", "must point to int32", "at most")):
        with pytest.raises(error, match=text):
            kernels.misuse[(1,)](slab.pointer, torch.zeros(1, device="cuda"), case)
