"""A put and all-reduces from Python, beside torch.distributed and mpi4py where they are installed.

Run it under oshrun. With the argument `gpu` it measures an all-reduce of device memory instead.
"""

import ctypes
import importlib.util
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy
from python_report import US, print_figure, start_gloo

import slabshmem as shmem

SIZES = {"4 KiB": (1 << 10, 300), "64 MiB": (1 << 24, 2)}  # floats, and calls in a round


def report(what: str, calls: int, contenders: dict[str, Callable[[], object]]) -> None:
    """The contenders take turns, and each gets the median of its rounds."""
    times: dict[str, list[float]] = {who: [] for who in contenders}
    for _ in range(7):
        for who, call in contenders.items():
            shmem.barrier_all()
            start = time.perf_counter()
            for _ in range(calls):
                call()
            shmem.barrier_all()
            times[who].append((time.perf_counter() - start) / calls * 1e6)
    for who, rounds in times.items():
        print_figure(f"Python {what}", who, statistics.median(rounds))


def measure_host(folder: str) -> None:
    me, n = shmem.my_pe(), shmem.n_pes()
    word, one = numpy.asarray(shmem.zeros(1)), numpy.ones(1)
    report("put of 8 B", 20000, {US: partial(shmem.put, word, one, (me + 1) % n)})
    assert word[0] == 1

    dist = start_gloo(folder) if importlib.util.find_spec("torch") else None
    for size, (count, calls) in SIZES.items():
        dest, source = numpy.asarray(shmem.zeros((2, count), "float32"))
        source[:] = me
        contenders: dict[str, Callable[[], object]] = {US: partial(shmem.all_reduce, dest, source)}
        if importlib.util.find_spec("mpi4py"):
            from mpi4py import MPI

            contenders["mpi4py"] = partial(MPI.COMM_WORLD.Allreduce, dest.copy(), source.copy())
        if dist:
            contenders["Gloo"] = partial(dist.all_reduce, sys.modules["torch"].zeros(count))
        report(f"all-reduce of {size}", calls, contenders)
        assert (dest == sum(range(n))).all()
    if dist:
        dist.destroy_process_group()
        shmem.barrier_all()


def measure_gpu() -> None:
    import torch

    count = SIZES["64 MiB"][0]
    dest, source = torch.from_dlpack(shmem.zeros((2, count), "float32", memory="device"))
    source.fill_(shmem.my_pe())
    library = ctypes.CDLL(str(next(Path(shmem.__file__).parent.glob("libslabshmem.so.*"))))
    arguments = 1, dest.data_ptr(), source.data_ptr(), count, 0  # the world, and the default stream
    in_c = partial(library.shmemx_float_sum_reduce_on_stream, *map(ctypes.c_size_t, arguments))
    contenders: dict[str, Callable[[], object]] = {
        US: partial(shmem.all_reduce, dest, source),
        "the C call": in_c,
    }
    report("all-reduce of 64 MiB on the GPU", 50, contenders)
    assert (dest == sum(range(shmem.n_pes()))).all()


shmem.init()
if sys.argv[1:] == ["gpu"]:
    measure_gpu()
else:
    with tempfile.TemporaryDirectory() as scratch:
        measure_host(scratch)
