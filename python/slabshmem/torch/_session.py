"""What a process's groups share: the job, the GPU's memory, and the mailboxes."""

from __future__ import annotations

import atexit
import contextlib
import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import _core, _failures, _job, _launch, _state
from .._heaps import Heap
from .._slabs import Slab
from .._teams import TEAM_SHARED, Team
from ._messages import Mailboxes
from ._queues import HostQueue

_GRACE_AT_EXIT = 5.0  # seconds

current: Session | None = None


def _choose_gpu() -> int | None:
    """The program's choice if it has made one. Many programs make it only later, by this rule."""
    if not _core.GPU_DEVICE_TYPE or not torch.cuda.is_available():
        return None
    chosen: int = torch.cuda.current_device()
    if torch._C._cuda_hasPrimaryContext(chosen):
        return chosen
    count: int = torch.cuda.device_count()
    return int(os.environ.get("LOCAL_RANK", TEAM_SHARED.my_pe())) % count


class Session:
    """Making one is collective over the first group, and later groups lie within that."""

    def __init__(self, pes: Sequence[int]) -> None:
        self.team = Team(pes)
        self.world: Callable[[], Any] = lambda: None  # the default group
        self.pe_of: dict[int, int] = {}  # by the rank in that
        self.queues: list[HostQueue] = []
        self.gpu = _choose_gpu()
        if _core.shmemi_highest(b"init_process_group", self.team._handle, self.gpu is None):
            self.gpu = None
        self._gpu_heap, pool = None, range(0)
        if self.gpu is not None:
            # The pool's slab is made now, so that its first use is no collective.
            with torch.cuda.device(self.gpu):
                torch.cuda.synchronize()  # The library takes the GPU that has a context.
                self._gpu_heap = Heap("device", team=self.team)
            self.gpu = _core.shmemi_gpu_index()
            slab = Slab(self._gpu_heap)
            pool = slab._addresses
            self.allocator = torch._C._cuda_customAllocator(*_core.pool_use(slab.handle))
            _allocators.append(self.allocator)
        self.mailboxes = Mailboxes(self.team, self._gpu_heap, pool)

    def end(self) -> None:
        """Collective. While any rank has memory from the pool, all stays for the next groups."""
        global current
        has_memory = not _core.pool_is_empty()
        with contextlib.suppress(_failures.JobError):
            if _core.shmemi_highest(b"destroy_process_group", self.team._handle, has_memory):
                return
            if not self.mailboxes.close(_GRACE_AT_EXIT):
                _failures.abort("the default group is destroyed with a send or receive under way")
            self.mailboxes.drop_views()
            self.mailboxes.heap.close()
            if self._gpu_heap:
                self._gpu_heap.close()
            self.team.destroy()
        _core.pool_use(None)
        current = None
        # The program may have arrays of its own, and then the job lasts until the exit.
        with contextlib.suppress(BufferError, _failures.JobError):
            _job.finalize()


# PyTorch keeps no reference to the allocator of a pool's segments.
_allocators: list[Any] = []


def _gather_pes(store: Any, rank: int, size: int) -> list[int]:
    prefix = _launch._agree_on_prefix(store, rank, size)
    store.set(f"{prefix}/{rank}", str(_job.my_pe()))
    return [int(store.get(f"{prefix}/{other}")) for other in range(size)]


def join(store: Any, rank: int, ranks: Sequence[int], world: Any) -> Session:
    """The session of a new group. It uses the program's own job, if one is running."""
    global current
    if current and current.world() is world:
        if outside := [each for each in ranks if each not in current.pe_of]:
            raise ValueError(
                f"slabshmem: rank {outside[0]} is not in this process's first group of this "
                "backend; make a group of all ranks first"
            )
        return current
    if _state.job:
        pes = _gather_pes(store, rank, len(ranks))
        if not current:
            _job.init()
    else:
        _job.init_on_store(store, rank, len(ranks))
        pes = list(range(len(ranks)))
    _failures.survive()
    if not current:
        current = Session(pes)
    elif set(pes) != set(current.team._pes):
        raise RuntimeError(
            "slabshmem: a new default group cannot have other processes while tensors from "
            "mem_pool() live"
        )
    current.world = weakref.ref(world)
    current.pe_of = dict(zip(ranks, pes, strict=True))
    return current


def mem_pool() -> Any:
    """A torch.cuda.MemPool whose tensors other ranks reach directly. Not collective."""
    if not current or current.gpu is None:
        raise RuntimeError(
            'mem_pool() needs init_process_group("slabshmem") first, and a GPU on every rank'
        )
    with torch.cuda.device(current.gpu):
        return torch.cuda.MemPool(current.allocator)


@atexit.register
def _stop_threads() -> None:
    """The library's own exit must not find them inside it."""
    if not current or not _state.job:
        return
    _core.pool_use(None)
    owners: list[HostQueue | Mailboxes] = [*current.queues, current.mailboxes]
    for each in owners:
        if not each.close(_GRACE_AT_EXIT):
            _failures.abort("the process exits with an operation under way")
            each.close(_GRACE_AT_EXIT)
