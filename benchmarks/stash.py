"""The stash's memory and speed, beside static buffers and `copy_`."""

import math
import random
import statistics
from collections.abc import Callable
from typing import Any

import torch

from slabshmem.torch import Stash

US = "SlabSHMEM"
MEAN, LAYERS, STEPS = 32768, 16, 24
MOST = 16 * MEAN  # rows; the static buffers of 2 and 4 times the mean would overflow
MIB = 1 << 20


def report(what: str, unit: str, who: str, value: float) -> None:
    print("figure", what, unit, who, f"{value:.6g}", sep="\t", flush=True)


def captured(work: Callable[[], object]) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph


def microseconds(*graphs: torch.cuda.CUDAGraph) -> list[float]:
    """The graphs take turns, and each gets the median of its rounds."""
    marks = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in graphs]
    times: list[list[float]] = [[] for _ in graphs]
    for _ in range(9):
        torch.cuda._sleep(1 << 20)  # so that the host is ahead
        for graph, (start, end) in zip(graphs, marks, strict=True):
            start.record()
            graph.replay()
            end.record()
        torch.cuda.synchronize()
        for own, (start, end) in zip(times, marks, strict=True):
            own.append(1e3 * start.elapsed_time(end))
    return [statistics.median(own) for own in times]


def draw_rows(spread: str, step: int, dice: random.Random) -> int:
    sigma = {"even": 0.0, "sigma 1": 1.0}.get(spread, 0.3)
    mean = MEAN * (0.5 + step / (STEPS - 1) if spread == "drifting" else 1)
    return min(round(mean * dice.lognormvariate(-(sigma**2) / 2, sigma)), MOST)


def measure_memory(x: torch.Tensor, spread: str) -> None:
    dice, row_bytes = random.Random(1), x[0].nbytes
    steps = [[draw_rows(spread, step, dice) for _ in range(LAYERS)] for step in range(STEPS)]
    peak = max(map(sum, steps)) * row_bytes
    what = f"memory, width {x.shape[1]}, rows {spread}"
    rows = torch.zeros(LAYERS, dtype=torch.int64, device="cuda")
    for who in US, f"{US}, reserved":
        stash = Stash()
        if who != US:
            stash.reserve(math.ceil(1.01 * peak))

        def step(stash: Stash = stash) -> None:
            for handle in reversed([stash.save(x, count) for count in rows]):
                stash.restore(handle, x, zero_tail=False)

        graph = captured(step)
        for counts in steps:
            rows.copy_(torch.tensor(counts))
            graph.replay()
        assert stash.stats().used == 0
        assert not stash.overflowed
        report(what, "x peak", who, stash.stats().committed / peak)
    for factor in 2, 4:
        report(what, "x peak", f"static {factor}x", factor * MEAN * LAYERS * row_bytes / peak)
        lost = statistics.mean(max(counts) > factor * MEAN for counts in steps)
        report(f"steps that overflow, rows {spread}", "%", f"static {factor}x", 100 * lost)


def measure_speed(width: int, count: int, capacity: int, calls: int) -> None:
    """Every save allocates, and every restore frees. Up to 16 tensors take turns."""
    tensors = min(calls, LAYERS)
    sources = torch.randn(tensors, capacity, width, dtype=torch.bfloat16, device="cuda")
    dests, turns = torch.zeros_like(sources), [i % tensors for i in range(calls)]
    stash, rows = Stash(), torch.tensor(count, device="cuda")
    handles: list[Any] = []
    saves = captured(lambda: handles.extend(stash.save(sources[i], rows) for i in turns))
    restores = captured(
        lambda: [stash.restore(handles.pop(), dests[i], zero_tail=False) for i in reversed(turns)]
    )
    copies = captured(lambda: [dests[i, :count].copy_(sources[i, :count]) for i in turns])
    saves.replay()
    restores.replay()
    assert torch.equal(dests[:, :count], sources[:, :count])

    save, restore, copy = (each / calls for each in microseconds(saves, restores, copies))
    size = f"{count} rows of {width}, {count * width * 2 / MIB:.4g} MiB"
    for call, time in ("save", save), ("restore", restore):
        report(f"{call} of {size}", "us", US, time)
        report(f"{call} of {size}", "us", "copy_", copy)


def main() -> None:
    measure_speed(7168, 4, 4096, 128)
    for width, count in (2048, 4096), (7168, 1300), (2048, 8192), (2048, 16384), (2048, MEAN):
        measure_speed(width, count, 2 * count, LAYERS)
    measure_speed(7168, MEAN, 2 * MEAN, 8)
    for width in 2048, 7168:
        x = torch.empty(MOST, width, dtype=torch.bfloat16, device="cuda").normal_()
        for spread in "even", "sigma 0.3", "sigma 1", "drifting":
            measure_memory(x, spread)


if __name__ == "__main__":
    main()
