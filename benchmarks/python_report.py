"""What the benchmarks in Python share."""

import os
from typing import Any

import numpy

import slabshmem as shmem

US = "SlabSHMEM"


def print_figure(what: str, who: str, micros: float) -> None:
    if shmem.my_pe() == 0:
        row = f"{what}, {shmem.n_pes()} PEs"
        print("figure", row, "us", who, f"{micros:.6g}", sep="\t", flush=True)


def start_gloo(folder: str) -> Any:
    import torch.distributed as dist

    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    path = numpy.asarray(shmem.empty(4096, "uint8"))
    path[:] = numpy.frombuffer(f"{folder}/store".encode().ljust(4096), "uint8")
    shmem.broadcast(path, path, 0)
    method = f"file://{path.tobytes().decode().rstrip()}"
    dist.init_process_group("gloo", method, rank=shmem.my_pe(), world_size=shmem.n_pes())
    return dist
