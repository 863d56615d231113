"""Collectives on PyTorch's GPU tensors, eager and replayed from a graph, and their allocation.

A bfloat16 sum stands beside the all-reduces of PyTorch's symmetric memory. The size of the other
collectives is that of their larger buffer. Every result is checked. Run it under oshrun and MPS,
with 2, 4 or 8 PEs. Arguments choose other sizes, in KiB. NCCL 2.30 or later joins in with
NCCL_MULTI_RANK_GPU_ENABLE=1 NCCL_NVLS_ENABLE=0, and its library in LD_PRELOAD. With more than two
ranks on a GPU it stops at 256 KiB, since its call of 1 MiB does not return there.
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy
import torch
import torch.distributed._symmetric_memory as symmetric_memory
from python_report import US, print_figure, start_gloo

import slabshmem as shmem

USUAL_KIB = 1, 4, 16, 64, 128, 256, 512, 1 << 10, 4 << 10, 16 << 10, 64 << 10, 256 << 10
SIZES = [int(kib) << 10 for kib in sys.argv[1:] or USUAL_KIB]
MOST_CALLS_IN_GRAPH = 20
ROUNDS = 9


class Contender(NamedTuple):
    what: str
    who: str
    source: Any
    call: Callable[[], Any]  # returns its result
    expected: Callable[[int], Any]  # after so many calls


def meet() -> None:
    torch.cuda.synchronize()
    shmem.sync_all()


def micros(rivals: Sequence[Callable[[], object]], calls: int) -> list[float]:
    """The median of each one's rounds, on the slowest PE. They take turns, since the host's speed
    drifts."""
    rounds = numpy.asarray(shmem.zeros((1 + ROUNDS, len(rivals))))
    for times in rounds:
        for index, call in enumerate(rivals):
            meet()
            start = time.perf_counter()
            for _ in range(calls):
                call()
            torch.cuda.synchronize()
            times[index] = (time.perf_counter() - start) / calls * 1e6
    shmem.all_reduce(rounds, rounds, "max")
    return [statistics.median(each) for each in rounds[1:].T]  # The first warms up.


def contenders(count: int) -> list[Contender]:
    """PE i's source holds pattern + i."""
    dest, source, theirs = our_dest[:count], our_source[:count], their_buffer[:count]
    dest_part, source_part = dest[: count // n], source[: count // n]
    own, ranks = pattern[:count], torch.arange(n, device="cuda").bfloat16()[:, None]
    parts, total = own.view(n, -1), n * own + ranks.sum()
    name, ops = dist.group.WORLD.group_name, torch.ops.symm_mem

    def ours(
        what: str, call: Callable[[], object], result: Any, expected: Callable[[], Any]
    ) -> Contender:
        return Contender(what, US, source, lambda: call() or result, lambda _: expected())

    def all_reduce() -> Any:
        shmem.all_reduce(dest, source)
        return dest

    def one_shot() -> Any:
        return ops.one_shot_all_reduce(theirs, "sum", name)

    def two_shot() -> Any:  # In place, so each further call multiplies by n.
        return ops.two_shot_all_reduce_(theirs, "sum", name)

    def by_nccl() -> Any:  # In place too.
        dist.all_reduce(source, group=nccl)
        return source

    def repeated(calls: int) -> Any:
        return total * n ** (calls - 1.0)

    has_nccl = nccl and (n == 2 or source.nbytes <= 256 << 10)
    return [
        *([Contender("all-reduce", "NCCL", source, by_nccl, repeated)] if has_nccl else []),
        Contender("all-reduce", US, source, all_reduce, lambda _: total),
        Contender("all-reduce", "PyTorch one-shot", theirs, one_shot, lambda _: total),
        Contender("all-reduce", "PyTorch two-shot", theirs, two_shot, repeated),
        ours(
            "all-gather",
            lambda: shmem.all_gather(dest, source_part),
            dest,
            lambda: parts[0] + ranks,
        ),
        ours(
            "reduce-scatter",
            lambda: shmem.reduce_scatter(dest_part, source),
            dest_part,
            lambda: total.view(n, -1)[me],
        ),
        ours("all-to-all", lambda: shmem.all_to_all(dest, source), dest, lambda: parts[me] + ranks),
        ours("broadcast", lambda: shmem.broadcast(dest, source, n - 1), dest, lambda: own + n - 1),
    ]


def check(contender: Contender, run: Callable[[], Any], calls: int) -> None:
    count = contender.source.numel()
    meet()
    torch.add(pattern[:count], me, out=contender.source)
    our_dest[:count].zero_()
    meet()
    result = run()
    meet()
    assert torch.equal(result, contender.expected(calls).view(-1)), (*contender[:2], count)


def replay_of(contender: Contender, captured: int) -> Callable[[], object]:
    check(contender, contender.call, 1)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(capture_stream):  # torch.cuda.graph would also collect garbage.
        graph.capture_begin()
        for _ in range(captured):
            result = contender.call()
        graph.capture_end()
    check(contender, lambda: graph.replay() or result, captured)
    return partial(graph.replay)


def measure(size: int) -> None:
    calls = min(400, max(10, (1 << 30) // (size * n)))
    captured, everyone = min(calls, MOST_CALLS_IN_GRAPH), contenders(size // 2)
    in_graphs = micros([replay_of(each, captured) for each in everyone], calls // captured)
    eager = micros([each.call for each in everyone], calls)
    amount = f"{size >> 20} MiB" if size % (1 << 20) == 0 else f"{size >> 10} KiB"
    for each, one_call, one_graph in zip(everyone, eager, in_graphs, strict=True):
        row = f"PyTorch {each.what} of {amount}"
        print_figure(f"{row}, eager", each.who, one_call)
        print_figure(f"{row}, in a graph", each.who, one_graph / captured)


def measure_allocation() -> None:
    count = 1 << 19
    rivals = {
        US: lambda: torch.from_dlpack(shmem.empty(count, "bfloat16", memory="device")),
        "with no view": lambda: shmem.empty(count, "bfloat16", memory="device"),
        "torch.empty": lambda: torch.empty(count, dtype=torch.bfloat16, device="cuda"),
    }
    for who, each in zip(rivals, micros(list(rivals.values()), 400), strict=True):
        print_figure("PyTorch allocation and drop of 1 MiB", who, each)


os.environ.update(
    TORCH_SYMM_MEM_ALLOW_OVERLAPPING_DEVICES="1", TORCH_SYMM_MEM_DISABLE_MULTICAST="1"
)
torch.cuda.set_device(0)
shmem.init()
me, n = shmem.my_pe(), shmem.n_pes()
assert n in (2, 4, 8), "only a power of two keeps the sums exact"
with tempfile.TemporaryDirectory() as scratch:
    dist = start_gloo(scratch)
    os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
    nccl = dist.new_group(backend="nccl") if "NCCL_MULTI_RANK_GPU_ENABLE" in os.environ else None
    capture_stream = torch.cuda.Stream()
    most = max(SIZES) // 2
    our_source, our_dest = torch.from_dlpack(shmem.empty((2, most), "bfloat16", memory="device"))
    their_buffer = symmetric_memory.empty(most, dtype=torch.bfloat16, device="cuda:0")
    symmetric_memory.rendezvous(their_buffer, dist.group.WORLD)
    pattern = (torch.arange(most, dtype=torch.int32, device="cuda") % 13).bfloat16()
    for nbytes in SIZES:
        measure(nbytes)
    measure_allocation()
    dist.destroy_process_group()
    meet()
