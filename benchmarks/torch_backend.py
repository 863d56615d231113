"""The PyTorch backend beside Gloo, through torch.distributed.

Run it under torchrun. The arguments are any of `cpu`, `ddp`, `gpu` and `gpu-ddp`.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from torch import nn

import slabshmem as shmem
import slabshmem.torch

US = "SlabSHMEM"
# The bytes of the larger tensor, and the calls in a round.
SIZES = {
    "4 KiB": (4 << 10, 40),
    "1 MiB": (1 << 20, 8),
    "8 MiB": (8 << 20, 2),
    "64 MiB": (64 << 20, 1),
}
Contenders = dict[str, Callable[[], object]]


def report(
    what: str, calls: int, contenders: Contenders, per_call: int = 1, waits: bool = True
) -> None:
    """The contenders take turns, and each gets the median of its rounds, on its slowest rank."""
    times: dict[str, list[float]] = {who: [] for who in contenders}
    for _ in range(6):
        for who, call in contenders.items():
            dist.barrier()
            start = time.perf_counter()
            for _ in range(calls):
                call()
            if waits and "GPU" in what:
                torch.cuda.synchronize()
            times[who].append((time.perf_counter() - start) / calls / per_call * 1e6)
    slowest = torch.tensor(list(times.values()))
    dist.all_reduce(slowest, dist.ReduceOp.MAX)
    way = " between nodes" if shmem.TEAM_SHARED.n_pes() < shmem.n_pes() else ""
    for who, rounds in zip(times, slowest.tolist(), strict=True) if RANK == 0 else ():
        row = f"PyTorch {what}{way}, {RANKS} ranks"
        print(
            "figure", row, "us", who, f"{statistics.median(rounds[1:]):.6g}", sep="\t", flush=True
        )


def measure_cpu() -> None:
    for size, (nbytes, calls) in SIZES.items():
        whole = torch.ones(nbytes // 4 // RANKS * RANKS)
        part = torch.ones(len(whole) // RANKS)
        operations = {
            "all-reduce": partial(dist.all_reduce, whole),
            "all-gather": partial(dist.all_gather_into_tensor, whole, part),
            "reduce-scatter": partial(dist.reduce_scatter_tensor, part, whole),
        }
        for name, call in operations.items():
            report(
                f"{name} of {size}",
                calls,
                {who: partial(call, group=g) for who, g in GROUPS.items()},
            )
        assert (part == RANKS).all()

    def there_and_back(tensor: torch.Tensor, group: Any) -> None:
        for call in (dist.recv, dist.send) if RANK % 2 else (dist.send, dist.recv):
            call(tensor, RANK ^ 1, group)

    for size in ("4 KiB", "8 MiB") if RANKS == 2 else ():
        tensor = torch.ones(SIZES[size][0] // 4)
        contenders: Contenders = {
            who: partial(there_and_back, tensor, g) for who, g in GROUPS.items()
        }
        report(f"send of {size}", SIZES[size][1], contenders, per_call=2)


def measure_ddp(device: str) -> None:
    """A transformer of 3.2 million parameters, on 128 tokens for each rank."""

    def new_step(group: Any) -> Callable[[], None]:
        layer = nn.TransformerEncoderLayer(256, 4, 1024, dropout=0, batch_first=True)
        model = nn.Sequential(nn.TransformerEncoder(layer, 4)).to(device)
        model = nn.parallel.DistributedDataParallel(model, process_group=group)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        tokens = torch.randn(2, 64, 256, device=device)

        def step() -> None:
            optimizer.zero_grad()
            model(tokens).square().mean().backward()
            optimizer.step()

        return step

    where = "on the GPU" if device == "cuda" else "on CPUs"
    report(f"DDP step {where}", 3, {who: new_step(group) for who, group in GROUPS.items()})


def measure_gpu() -> None:
    def replay_of(call: Callable[[], object]) -> Callable[[], object]:
        call()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            for _ in range(20):
                call()
        return partial(graph.replay)

    pool, op = slabshmem.torch.mem_pool(), dist.ReduceOp.AVG
    for size, (nbytes, _) in SIZES.items():
        ordinary, other = torch.ones(2, nbytes // 4, device="cuda")
        symmetric = torch.from_dlpack(shmem.empty(nbytes // 4, "float32", memory="device")).fill_(1)
        with torch.cuda.use_mem_pool(pool):
            pooled = ordinary.clone()
        calls: Contenders = {
            "from the pool": partial(dist.all_reduce, pooled, op),
            "ordinary": partial(dist.all_reduce, ordinary, op),
            "shmem.all_reduce": partial(shmem.all_reduce, symmetric, symmetric, "avg"),
            "a copy": partial(other.copy_, ordinary),
        }
        replays = {who: replay_of(call) for who, call in calls.items()}
        report(f"all-reduce of {size} in a GPU's graph", 5, replays, per_call=20)
        assert all((each == 1).all() for each in (pooled, ordinary, symmetric))

    tensor = torch.ones(1024, device="cuda")
    eager: Contenders = {
        "synchronous": partial(dist.all_reduce, tensor, op),
        "asynchronous, with its wait": lambda: dist.all_reduce(tensor, op, async_op=True).wait(),
    }
    report("host's time for an all-reduce on the GPU", 100, eager, waits=False)


os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
torch.set_num_threads(1)
if torch.cuda.is_available() and any("gpu" in each for each in sys.argv[1:]):
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
dist.init_process_group("slabshmem")
RANK, RANKS = dist.get_rank(), dist.get_world_size()
GROUPS = {US: dist.group.WORLD, "Gloo": dist.new_group(backend="gloo")}
MEASURES: Contenders = {
    "cpu": measure_cpu,
    "ddp": partial(measure_ddp, "cpu"),
    "gpu": measure_gpu,
    "gpu-ddp": partial(measure_ddp, "cuda"),
}
for argument in sys.argv[1:]:
    MEASURES[argument]()
dist.destroy_process_group()
