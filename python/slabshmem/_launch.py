"""The ways in which the processes of a job find each other. Each returns the library's status."""

import itertools
import os
from typing import Any

from . import _core

_THREAD_MULTIPLE = 3
_starts = itertools.count()
_store: Any = None  # Rank 0 may be its server, so it must outlive the start.


def on_communicator(comm: Any) -> int:
    if not hasattr(comm, "allgather"):
        raise TypeError(f"comm must be a communicator of mpi4py, not {type(comm).__name__}")
    return _core.init_allgather(
        lambda own: b"".join(comm.allgather(own)), comm.Get_rank(), comm.Get_size()
    )


def on_process_group(group: Any) -> int:
    import torch.distributed as dist

    if not isinstance(group, dist.ProcessGroup):
        raise TypeError(f"group must be a process group that holds this process, not {group!r}")

    def gather(own: bytes) -> bytes:
        parts = [b""] * group.size()
        dist.all_gather_object(parts, own, group)
        return b"".join(parts)

    return _core.init_allgather(gather, group.rank(), group.size())


def _on_torch_store() -> int:
    """Uses the key-value store that torchrun provides, and makes no process group."""
    import torch.distributed as dist

    global _store
    _store, pe, npes = next(dist.rendezvous("env://"))
    prefix = f"slabshmem/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}/{next(_starts)}"
    rounds = itertools.count()

    def gather(own: bytes) -> bytes:
        folder = f"{prefix}/{next(rounds)}"
        _store.set(f"{folder}/{pe}", own)
        return b"".join(_store.get(f"{folder}/{other}") for other in range(npes))

    return _core.init_allgather(gather, pe, npes)


def by_launcher() -> int:
    stays_alone = os.environ.get("ROCSHMEM_BOOTSTRAP", "").lower() == "none"
    if stays_alone or not _core.shmemi_launcher_is_foreign():
        return int(_core.shmem_init_thread(_THREAD_MULTIPLE))
    if all(name in os.environ for name in ("RANK", "WORLD_SIZE", "MASTER_ADDR")):
        return _on_torch_store()
    raise RuntimeError(
        f"{_core.shmemi_failure_cause()}. In Python, init takes comm=, group= or uniqueid="
    )
