"""A program-wide malloc and free in Triton, beside the block-wide ones in CUDA, through CuPy."""

import statistics
from collections.abc import Callable
from typing import Any

import cupy
import numpy
import torch
import triton
import triton.language as tl

import slabshmem as shmem
import slabshmem.triton as st

PROGRAMS, THREADS = 65536, 128

SOURCE = """
#include <shmemx_device.h>
extern "C" __global__ void take(shmemx_slab_t slab, void **blocks, size_t size) {
  void *block = shmemx_slab_malloc_block(slab, size);
  if (threadIdx.x == 0) blocks[blockIdx.x] = block;
}
extern "C" __global__ void give(shmemx_slab_t slab, void **blocks) {
  shmemx_slab_free_block(slab, blocks[blockIdx.x]);
}
"""


@st.requires
@triton.jit
def take(slab: tl.tensor, blocks: tl.tensor, size: tl.tensor) -> None:
    tl.store(blocks + tl.program_id(0), st.malloc(slab, size).to(tl.int64))


@st.requires
@triton.jit
def give(slab: tl.tensor, blocks: tl.tensor) -> None:
    st.free(slab, tl.load(blocks + tl.program_id(0)))


def rate(launch: Callable[..., object], *arguments: int) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda._sleep(1 << 20)  # so that the host is ahead
    start.record()
    launch(*arguments)
    end.record()
    end.synchronize()
    return PROGRAMS / float(start.elapsed_time(end)) / 1e3


def measure(kind: str, slab: shmem.Slab, module: Any) -> None:
    blocks = torch.zeros(PROGRAMS, dtype=torch.int64, device="cuda")
    by_value = numpy.frombuffer(slab.handle, [("bytes", "u1", len(slab.handle))])

    def in_cuda(name: str) -> Callable[..., object]:
        kernel, first = module.get_function(name), (by_value, numpy.uint64(blocks.data_ptr()))
        return lambda *rest: kernel((PROGRAMS,), (THREADS,), (*first, *map(numpy.uint64, rest)))

    def in_triton(kernel: Any) -> Callable[..., object]:
        return lambda *rest: kernel[(PROGRAMS,)](slab.pointer, blocks, *rest)

    contenders = {
        "Triton": (in_triton(take), in_triton(give)),
        "CUDA": (in_cuda("take"), in_cuda("give")),
    }
    for size in 256, 4096, 65536:
        for who, (malloc, free) in contenders.items():
            slab.reset()
            rounds = []
            for _ in range(11):
                taken = rate(malloc, size)
                assert blocks.all()
                assert len(blocks.unique()) == PROGRAMS
                rounds.append((taken, rate(free)))
            for call, rates in zip(("malloc", "free"), zip(*rounds, strict=True), strict=True):
                what, median = f"program-wide {call}, {size} B, {kind}", statistics.median(rates)
                print("figure", what, "M/s", who, f"{median:.6g}", sep="\t", flush=True)


def main() -> None:
    torch.cuda.init()
    shmem.init()
    module = cupy.RawModule(code=SOURCE, options=("-std=c++17", f"-I{shmem.get_include()}"))
    shmem.module_register(module)
    for kind, size in ("fixed slab", 8 << 30), ("growing slab", None):
        measure(kind, shmem.Slab(memory="device", size=size), module)


if __name__ == "__main__":
    main()
