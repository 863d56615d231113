"""Starting and ending a job."""

import os
import sys
import threading
from collections.abc import Callable
from typing import Any, NoReturn

from . import _core, _launch, _sharing, _state, _workers
from ._errors import c_int, check
from ._heaps import require_no_views, wrap_default_heap
from ._teams import TEAM_SHARED, TEAM_WORLD

_UNIQUEID_BYTES = 128
_CLAIM = "SLABSHMEM_CLAIMED_RANK"


def get_uniqueid() -> bytes:
    """Makes the id for `init(uniqueid=...)`, in the process that will be PE 0."""
    uniqueid = bytearray(_UNIQUEID_BYTES)
    check(_core.shmemx_get_uniqueid(uniqueid))
    return bytes(uniqueid)


def _start(comm: Any, group: Any, uniqueid: bytes | None, pe: int, npes: int) -> int:
    if comm is not None:
        return _launch.on_communicator(comm)
    if group is not None:
        return _launch.on_process_group(group)
    if uniqueid is None:
        return _launch.by_launcher()
    if memoryview(uniqueid).nbytes != _UNIQUEID_BYTES:
        raise ValueError(f"uniqueid must be the {_UNIQUEID_BYTES} bytes that get_uniqueid gave")
    return int(_core.shmemx_init_uniqueid(bytes(uniqueid), c_int("pe", pe), c_int("npes", npes)))


def init(
    *,
    comm: Any = None,
    group: Any = None,
    uniqueid: bytes | None = None,
    pe: int | None = None,
    npes: int | None = None,
) -> None:
    """Starts the job. Collective.

    With no argument, the PEs are the processes of the launcher, or this process alone. Otherwise
    they are those of an mpi4py communicator, of a PyTorch process group, or all that pass one
    `uniqueid` with their `pe` and `npes`. Calls with no argument nest.
    """
    ways = sum(way is not None for way in (comm, group, uniqueid))
    if ways > 1 or not (uniqueid is None) == (pe is None) == (npes is None):
        raise TypeError("init takes nothing, or comm, or group, or uniqueid with pe and npes")
    if _state.job and not ways:
        _state.job.depth += 1
    else:
        _begin(lambda: _start(comm, group, uniqueid, pe or 0, npes or 0))


def init_on_store(store: Any, pe: int, npes: int) -> None:
    """Starts the job on the processes that share a store of torch.distributed."""
    _begin(lambda: _launch.on_store(store, pe, npes))


def _begin(start: Callable[[], int]) -> None:
    if _state.is_child_of_pe:
        raise RuntimeError("a process that a PE has forked cannot start a job; spawn it instead")
    if _state.job:
        raise RuntimeError("a job is running already; call finalize() first")
    _core.check_job()
    _core.set_main_thread(threading.main_thread().ident)
    _core.finish_paused()
    try:
        check(start())
    finally:
        # A signal handler may raise when it is too late to give the start up.
        if _core.is_running():
            _adopt_job()


def _adopt_job() -> None:
    size = _core.shmem_team_n_pes(TEAM_WORLD._handle)
    spans_nodes = _core.shmem_team_n_pes(TEAM_SHARED._handle) < size
    _state.set_job(_state.Job(_core.shmem_team_my_pe(TEAM_WORLD._handle), size, spans_nodes))
    wrap_default_heap()
    _sharing.guard_torch_storages()
    _workers.leave_job_at_exit()
    # The library tells a PE's children that they are no PEs, but os.environ misses C's setenv.
    if claim := _core.getenv(_CLAIM.encode()):
        os.environ[_CLAIM] = claim


def finalize() -> None:
    """Ends the job, with all its heaps, slabs and teams. Collective, and optional before exit.

    If any PE still has a view of an array, every PE raises BufferError and nothing changes.
    """
    job = _state.running()
    if job.depth > 1:
        job.depth -= 1
        return
    try:
        _core.check_job()
    except _core.JobError:
        _state.set_job(None)  # Its memory stays mapped, so views are safe.
        return
    require_no_views("finalize", TEAM_WORLD, job.heaps)
    _state.set_job(None)
    _core.shmem_finalize()


def is_initialized() -> bool:
    return _state.job is not None


def my_pe() -> int:
    return _state.running().pe


def n_pes() -> int:
    return _state.running().npes


def global_exit(status: int) -> NoReturn:
    """Ends every PE at once, with this exit status."""
    _state.running()
    code = c_int("status", status)
    sys.stdout.flush()
    sys.stderr.flush()
    _core.shmem_global_exit(code)
    raise AssertionError("shmem_global_exit does not return")
