"""Heaps, and the collective allocation of arrays in them."""

from __future__ import annotations

import gc
import operator
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

from . import _core, _state
from ._allocation import TOO_LARGE, allocate
from ._arrays import Array, layout_of
from ._blocks import Blocks
from ._errors import check, choose
from ._teams import TEAM_WORLD, Team, live_team, new_handle, read_handle

Shape = int | Sequence[int]

_MEMORIES = {"host": 0, "pinned": 1, "managed": 2, "device": 3}
_DEFAULT_HEAP_HANDLE = 1
_list_lock = threading.Lock()


class Stats(NamedTuple):
    """The figures of a heap or slab on this PE. All but `blocks` are bytes."""

    size: int
    used: int
    avail: int
    peak: int
    largest_free: int
    blocks: int
    committed: int


class _Viewed(Protocol):
    """A heap or a slab."""

    _addresses: range

    def _has_views(self) -> bool: ...

    def _finish_streams(self) -> None: ...


def require_no_views(routine: str, team: Team, owners: Sequence[_Viewed]) -> None:
    """Collective. After it, no view and no stream uses the owners' memory."""
    _core.finish_paused()  # An interrupted call still holds its arrays.
    if any(owner._has_views() for owner in owners):
        gc.collect()  # The last view may be part of a cycle.
    vote = _state.running().pe + 1 if any(owner._has_views() for owner in owners) else 0
    if holder := _core.shmemi_highest(routine.encode(), live_team(team)._handle, vote):
        raise BufferError(f"{routine}: PE {holder - 1} still has an array or a view of this memory")
    for owner in owners:
        owner._finish_streams()


def read_stats(routine: Callable[..., int], handle: object) -> Stats:
    return Stats(*(routine(handle, what) for what in range(len(Stats._fields))))


def size_argument(size: int | None, name: str = "size") -> int:
    """For the library, to which 0 means the default."""
    if size is not None and operator.index(size) <= 0:
        raise ValueError(f"{name} is {size}, and must be positive")
    return 0 if size is None else bytes_argument(size, name)


def bytes_argument(nbytes: int, name: str) -> int:
    if operator.index(nbytes) < 0:
        raise ValueError(f"{name} is {nbytes}, and must not be negative")
    return min(operator.index(nbytes), TOO_LARGE)


def strategy_argument(strategy: str | None) -> bytes | int:
    if strategy is not None and not isinstance(strategy, str):
        raise TypeError(f"strategy must be a name, not {type(strategy).__name__}")
    return 0 if strategy is None else strategy.encode()


def _axes_of(shape: Shape) -> tuple[int, ...]:
    return tuple(map(operator.index, shape if isinstance(shape, (tuple, Iterable)) else [shape]))


class Heap:
    """A symmetric heap on a team. It ends by `close()` or with the job, never by being collected.

    Making one is collective. `memory` is host, pinned, managed or device.
    """

    def __init__(
        self,
        memory: str = "host",
        strategy: str | None = None,
        size: int | None = None,
        team: Team = TEAM_WORLD,
    ) -> None:
        place = new_handle()
        options = choose("memory", memory, _MEMORIES), strategy_argument(strategy)
        check(
            _core.shmemx_heap_create(live_team(team)._handle, *options, size_argument(size), place)
        )
        self._adopt(read_handle(place), team)

    def _adopt(self, handle: int, team: Team) -> None:
        self._handle = handle
        self._job: _state.Job | None = _state.running()
        self.team = live_team(team)
        self.memory = list(_MEMORIES)[_core.shmemi_heap_memory(handle)]
        self.strategy: str = _core.shmemx_heap_strategy(handle)
        base = _core.shmemx_heap_base(handle)
        self._addresses = range(base, base + _core.shmemx_heap_stat(handle, 0))
        # Memory can be pinned where there is no GPU, too.
        self._serves_gpu = self.memory != "host" and _core.shmemi_gpu_index() >= 0
        self._blocks = Blocks(handle, self._serves_gpu, keeps_spares=self.memory == "device")
        self._slabs: list[_Viewed] = []
        _relist(lambda heaps: (*heaps, self))

    def _require_open(self) -> None:
        if self._job is not _state.running():
            raise ValueError("the heap has been closed, or its job has ended")

    def _ranges(self) -> list[range]:
        """A growing slab lies outside its heap's own addresses."""
        return [self._addresses, *(slab._addresses for slab in self._slabs)]

    def _has_views(self) -> bool:
        return self._blocks.count_live() > 0 or any(slab._has_views() for slab in self._slabs)

    def _finish_streams(self) -> None:
        self._blocks.release_dropped(waits=True)
        for slab in self._slabs:
            slab._finish_streams()

    def _allocate(self, routine: bytes, shape: Shape, dtype: object, zeroes: bool) -> Array:
        self._require_open()
        layout = layout_of((shape,) if type(shape) is int else _axes_of(shape), dtype, self.memory)
        nbytes = layout.nbytes
        owner = None if zeroes else _core.reuse(self._blocks, routine, self.team._handle, nbytes)
        if not owner:
            owner = allocate(self, routine, nbytes, zeroes, has_voted=owner is False)
        return Array(owner, owner.block.address, layout, owner.block)

    def empty(self, shape: Shape, dtype: object = "float64") -> Array:
        """Allocates an array with any contents. Collective over the heap's team."""
        return self._allocate(b"slabshmem.empty", shape, dtype, False)

    def zeros(self, shape: Shape, dtype: object = "float64") -> Array:
        """Allocates an array of zeros. Collective over the heap's team."""
        return self._allocate(b"slabshmem.zeros", shape, dtype, True)

    def stats(self) -> Stats:
        """Not collective. A dropped array counts until all PEs release it, as this call or a new
        block does, and then allocate."""
        self._require_open()
        self._blocks.release_dropped()
        return read_stats(_core.shmemx_heap_stat, self._handle)

    def close(self) -> None:
        """Ends the heap and its slabs. Collective.

        If any PE still has a view of it, every PE raises BufferError and nothing changes.
        """
        if self._job is None or self._job is not _state.job:
            return
        if self in self._job.implicit_heaps.values():
            raise ValueError("a default heap lasts until finalize()")
        require_no_views("Heap.close", self.team, [self])
        self._job = None
        _relist(lambda heaps: tuple(heap for heap in heaps if heap is not self))
        for addresses in self._ranges():
            _core.remove_spans(addresses.start, addresses.stop)
        _core.shmemx_heap_destroy(self._handle)


def _relist(change: Callable[[tuple[Heap, ...]], tuple[Heap, ...]]) -> None:
    job = _state.running()
    with _list_lock:
        job.heaps = change(job.heaps)
        job.gpu_heaps = tuple(heap for heap in job.heaps if heap._serves_gpu)
        job.stream_teams = set()


def heap_holding(address: int, heaps: Iterable[Heap]) -> Heap | None:
    for heap in heaps:
        if address in heap._addresses or any(address in slab._addresses for slab in heap._slabs):
            return heap
    return None


def wrap_default_heap() -> None:
    heap = Heap.__new__(Heap)
    heap._adopt(_DEFAULT_HEAP_HANDLE, TEAM_WORLD)
    _state.running().implicit_heaps.update({None: heap, heap.memory: heap})


def default_heap(memory: str | None = None) -> Heap:
    """The heap behind `zeros` and `empty`. The first call for another `memory` is collective."""
    heaps = _state.running().implicit_heaps
    if memory is not None and memory not in heaps:
        heaps[memory] = Heap(memory)
    return heaps[memory]


def chosen_heap(memory: str | None, heap: Heap | None) -> Heap:
    if heap is None:
        return default_heap(memory)
    if not isinstance(heap, Heap):
        raise TypeError(f"heap must be a Heap, not {type(heap).__name__}")
    if memory not in (None, heap.memory):
        raise ValueError(f"memory is {memory!r}, but the heap is of {heap.memory} memory")
    return heap


def empty(
    shape: Shape, dtype: object = "float64", *, memory: str | None = None, heap: Heap | None = None
) -> Array:
    """Allocates a symmetric array with any contents. Collective over the heap's team."""
    return chosen_heap(memory, heap).empty(shape, dtype)


def zeros(
    shape: Shape, dtype: object = "float64", *, memory: str | None = None, heap: Heap | None = None
) -> Array:
    """Allocates a symmetric array of zeros. Collective over the heap's team."""
    return chosen_heap(memory, heap).zeros(shape, dtype)
