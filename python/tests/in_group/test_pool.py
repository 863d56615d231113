"""mem_pool()."""

import gc
from typing import Any

import pytest
import torch
import torch.distributed as dist

import slabshmem as shmem
import slabshmem.torch


def test_it_needs_a_gpu() -> None:
    if torch.cuda.is_available():
        pytest.skip("there is a GPU")
    with pytest.raises(RuntimeError, match="GPU on every rank"):
        slabshmem.torch.mem_pool()


def test_a_rank_allocates_while_the_others_do_nothing(gpu: str, gloo: Any) -> None:
    me, n = dist.get_rank(), dist.get_world_size()
    for rank in range(n):
        if rank == me:
            with torch.cuda.use_mem_pool(pool := slabshmem.torch.mem_pool()):
                others = [torch.full((size << 20,), 7, device=gpu) for size in range(1, 2 + 3 * me)]
                tensor = torch.full((5 << 20,), me + 1.0, device=gpu)
            torch.cuda.synchronize()
        dist.barrier(gloo)
    assert shmem.peer(tensor, shmem.my_pe()).data_ptr() == tensor.data_ptr()  # It is symmetric.
    dist.all_reduce(tensor)
    mixed = tensor.clone() if me else tensor
    dist.all_reduce(mixed)
    assert (mixed == n * sum(range(n + 1))).all()
    sent = torch.full_like(tensor, me)
    for work in dist.isend(sent, (me + 1) % n), dist.irecv(tensor, (me - 1) % n):
        work.wait()
    assert (tensor == (me - 1) % n).all() and all((other == 7).all() for other in others)
    del pool


def test_freed_memory_is_used_again_and_given_back(gpu: str) -> None:
    addresses = set()
    for _ in range(4):
        gc.collect()
        torch.cuda.empty_cache()
        with torch.cuda.use_mem_pool(pool := slabshmem.torch.mem_pool()):
            tensor = torch.ones(1 << 28, device=gpu)
        addresses.add(tensor.data_ptr())
        held = shmem._state.running().gpu_heaps[0].stats().committed
        del tensor, pool
    torch.cuda.empty_cache()
    assert len(addresses) == 1
    assert shmem._state.running().gpu_heaps[0].stats().committed <= held - (1 << 29)


def test_a_tensor_whose_storage_has_shrunk_is_refused(gpu: str) -> None:
    with torch.cuda.use_mem_pool(pool := slabshmem.torch.mem_pool()):
        tensor = torch.ones(1000, device=gpu)
        tensor.untyped_storage().resize_(8)
    with pytest.raises(TypeError, match="smaller than its shape"):
        shmem.all_reduce(tensor, tensor)
    del pool


def test_too_much_raises(gpu: str) -> None:
    with torch.cuda.use_mem_pool(slabshmem.torch.mem_pool()), pytest.raises(torch.OutOfMemoryError):
        torch.empty(1 << 40, device=gpu)
