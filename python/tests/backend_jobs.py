"""Jobs of the PyTorch backend that start, end or fail in some way. Usage: backend_jobs.py DEVICE

The ranks are forked, since importing PyTorch takes longer than any of them.
"""

import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import pytest
import torch
import torch.distributed as dist

import slabshmem as shmem
import slabshmem.torch

DEVICE, RANKS = sys.argv[1], 3
Start = Callable[..., None]


def summed(count: int = 5000, group: Any = None) -> float:
    tensor = torch.ones(count, device=DEVICE)
    dist.all_reduce(tensor, group=group)
    if DEVICE == "cuda":
        torch.cuda.synchronize()
        dist.all_reduce(tensor.clone(), group=group)  # A kernel's failure shows in the next call.
    return float(tensor[0])


def raises(cause: str, call: Callable[..., Any], *arguments: Any) -> None:
    with pytest.raises((RuntimeError, ValueError), match=cause):
        call(*arguments)
    with pytest.raises(RuntimeError, match=cause):
        dist.barrier()
    dist.destroy_process_group()


def a_rank_is_killed(rank: int, start: Start) -> None:
    start()
    dist.barrier()
    if rank == 1:
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGKILL)
    raises("PE 1", summed) if rank else raises("PE 1", dist.recv, torch.ones(1, device=DEVICE), 1)


def a_rank_raises_under_ddp(rank: int, start: Start) -> None:
    start()
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))
    if rank == 1:
        sys.exit(3)
    raises("PE 1", lambda: model(torch.ones(2)).sum().backward())


def a_rank_is_late(rank: int, start: Start) -> None:
    start()
    group = dist.new_group(timeout=timedelta(seconds=1))
    time.sleep(3 * (rank == 1))
    raises("PE 1", summed, 5000, group)


def no_message_comes(rank: int, start: Start) -> None:
    start()
    group = dist.new_group(timeout=timedelta(seconds=1))
    cause = "receive from rank 1 with tag 4 has timed out"
    raises(cause, dist.barrier) if rank else raises(cause, dist.recv, torch.ones(1), 1, group, 4)


def sizes_differ(rank: int, start: Start) -> None:
    start()
    raises("all_reduce", summed, 5000 + (rank == 1))


def sizes_differ_by_whole_pieces(rank: int, start: Start) -> None:
    start()
    raises("all_reduce", summed, 16 << 20 << (rank == 1))


def splits_differ(rank: int, start: Start) -> None:
    start()
    got, sent = torch.ones(3 + (rank == 1), device=DEVICE), torch.ones(3, device=DEVICE)
    cause = "rank 2 sends 4 bytes to rank 1, which expects 8"

    def exchange() -> None:
        dist.all_to_all_single(got, sent, [1, 1, len(got) - 2], [1, 1, 1])
        dist.barrier()

    raises(cause, exchange)


def a_message_has_another_size(rank: int, start: Start) -> None:
    start()
    tensor, cause = torch.ones(1 + rank, device=DEVICE), "expects 8 bytes, and gets 4"
    calls = [(dist.send, tensor, 1), (dist.recv, tensor, 0), (dist.barrier,)]
    raises(cause, *calls[rank])


def it_starts_again_with_other_ranks(rank: int, start: Start) -> None:
    for shift in 0, 0, 1:
        start(rank=(rank + shift) % RANKS)
        assert summed() == RANKS
        dist.destroy_process_group()
        assert not shmem.is_initialized()


def it_joins_the_programs_job(rank: int, start: Start) -> None:
    start("gloo")
    shmem.init(group=dist.group.WORLD)
    dist.destroy_process_group()
    start(rank=RANKS - 1 - rank)
    pes = torch.empty(RANKS, device=DEVICE)
    dist.all_gather_into_tensor(pes, pes.new_tensor([shmem.my_pe()]))
    assert pes.tolist() == [2, 1, 0]
    dist.destroy_process_group()
    shmem.barrier_all()


def it_serves_some_ranks_of_another_backend(rank: int, start: Start) -> None:
    start("gloo")
    group = dist.new_group([0, 2], backend="slabshmem")
    assert rank == 1 or summed(group=group) == 2
    dist.barrier()


def only_one_rank_destroys_the_group(rank: int, start: Start) -> None:
    start()
    assert summed() == RANKS
    dist.all_reduce(torch.ones(9, device=DEVICE), async_op=True)
    if rank == 1:
        dist.destroy_process_group()


def the_pools_tensors_outlive_the_group(rank: int, start: Start) -> None:
    start()
    tensor = torch.ones(9, device=DEVICE)
    if DEVICE == "cuda" and rank == 1:
        with torch.cuda.use_mem_pool(slabshmem.torch.mem_pool()):
            tensor = tensor.clone()
    dist.destroy_process_group()
    start(rank=(rank + 1) % RANKS)
    dist.all_reduce(tensor)
    dist.destroy_process_group()
    assert (tensor == RANKS).all()


JOBS = {
    a_rank_is_killed: -signal.SIGKILL,
    a_rank_raises_under_ddp: 3,
    a_rank_is_late: 0,
    no_message_comes: 0,
    sizes_differ: 0,
    sizes_differ_by_whole_pieces: 0,
    splits_differ: 0,
    a_message_has_another_size: 0,
    it_starts_again_with_other_ranks: 0,
    it_joins_the_programs_job: 0,
    it_serves_some_ranks_of_another_backend: 0,
    only_one_rank_destroys_the_group: 0,
    the_pools_tensors_outlive_the_group: 0,
}


def run_rank(job: Callable[[int, Start], None], own: int, folder: str) -> None:
    starts = iter(range(9))

    def start(backend: str = "slabshmem", rank: int = own) -> None:
        dist.init_process_group(backend, f"file://{folder}/{next(starts)}", None, RANKS, rank)

    job(own, start)


failed = []
for job, status_of_rank_1 in JOBS.items():
    if sys.argv[2:] and job.__name__ not in sys.argv[2:]:
        continue
    with tempfile.TemporaryDirectory() as scratch:
        fork = multiprocessing.get_context("fork").Process
        ranks = [fork(target=run_rank, args=(job, rank, scratch)) for rank in range(RANKS)]
        for process in ranks:
            process.start()
        deadline = time.monotonic() + 30
        for process in ranks:
            process.join(max(deadline - time.monotonic(), 0))
            process.kill()
    statuses = [process.exitcode for process in ranks]
    print(job.__name__, statuses, flush=True)
    if statuses != [0, status_of_rank_1, 0]:
        failed.append(job.__name__)
sys.exit(f"failed: {failed}" if failed else 0)
