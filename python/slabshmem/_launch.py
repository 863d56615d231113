"""The ways in which the processes of a job find each other. Each returns the library's status."""

import atexit
import importlib.util
import itertools
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from . import _core

_THREAD_MULTIPLE = 3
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


def _poll(is_done: Callable[[], bool], seconds: float) -> None:
    """The store's own waits would keep signal handlers from running."""
    start = time.monotonic()
    while not is_done():
        waited = time.monotonic() - start
        if waited > seconds:
            raise RuntimeError(f"not all processes started the job within {seconds:g} s")
        time.sleep(min(0.001 + waited / 10, 0.1))


def _agree_on_prefix(store: Any, pe: int, npes: int) -> str:
    """A new prefix for keys. The store may hold the keys of an attempt before a restart, and the
    agents do not count restarts alike.

    So each PE posts a random name, PE 0 replies under that name with a random prefix, and the PE
    confirms under the prefix. An old name gets a reply that nobody reads.
    """
    seconds = store.timeout.total_seconds()
    own = f"slabshmem/{os.urandom(16).hex()}"
    if pe != 0:
        store.set(f"slabshmem/name/{pe}", own)
        _poll(lambda: store.check([own]), seconds)
        prefix: str = store.get(own).decode()
        store.set(f"{prefix}/confirmed/{pe}", "")
        _poll(lambda: store.check([f"{prefix}/agreed"]), seconds)
        return prefix

    missing = set(range(1, npes))

    def reply_to_missing() -> bool:
        for other in list(missing):
            if store.check([f"{own}/confirmed/{other}"]):
                missing.remove(other)
            elif store.check([f"slabshmem/name/{other}"]):
                store.set(store.get(f"slabshmem/name/{other}").decode(), own)
        return not missing

    _poll(reply_to_missing, seconds)
    store.set(f"{own}/agreed", "")
    return own


def on_store(store: Any, pe: int, npes: int) -> int:
    """Uses a key-value store of torch.distributed, and makes no process group."""
    global _store
    _store = store
    prefix = _agree_on_prefix(store, pe, npes)
    rounds = itertools.count()

    def gather(own: bytes) -> bytes:
        folder = f"{prefix}/{next(rounds)}"
        store.set(f"{folder}/{pe}", own)
        return b"".join(store.get(f"{folder}/{other}") for other in range(npes))

    return _core.init_allgather(gather, pe, npes)


def _on_torch_store() -> int:
    import torch.distributed as dist

    return on_store(*next(dist.rendezvous("env://")))


def _leave_before_mpi() -> None:
    """mpi4py's last act is to wait for all ranks, which may be waiting for this one in the job."""
    _core.before_exit(int(hasattr(sys, "last_value")))


def by_launcher() -> int:
    stays_alone = os.environ.get("ROCSHMEM_BOOTSTRAP", "").lower() == "none"
    if stays_alone or not _core.shmemi_launcher_is_foreign():
        return int(_core.shmem_init_thread(_THREAD_MULTIPLE))
    if all(name in os.environ for name in ("RANK", "WORLD_SIZE", "MASTER_ADDR")):
        return _on_torch_store()
    refusal = _core.shmemi_failure_cause()
    if importlib.util.find_spec("mpi4py"):
        from mpi4py import MPI

        # An MPI that does not understand the launcher takes each process for a job.
        if MPI.COMM_WORLD.Get_size() > 1:
            atexit.register(_leave_before_mpi)
            return on_communicator(MPI.COMM_WORLD)
    raise RuntimeError(
        f"{refusal}. In Python, install an mpi4py for this launcher, "
        "or pass comm=, group= or uniqueid= to init"
    )
