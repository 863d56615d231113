"""Slabs: parts of a heap that kernels allocate from."""

from __future__ import annotations

import weakref

from . import _core, _state
from ._arrays import Array
from ._dtypes import dtype_named
from ._errors import check
from ._heaps import (
    Heap,
    Stats,
    chosen_heap,
    read_stats,
    require_no_views,
    size_argument,
    strategy_argument,
)
from ._streams import Stream, current_streams


class _ViewOwner:
    """Lives as long as one view of a slab."""


class Slab:
    """Making one is collective over the heap's team. It ends by `close()`, or with its heap."""

    def __init__(
        self,
        heap: Heap | None = None,
        strategy: str | None = None,
        size: int | None = None,
        *,
        memory: str | None = None,
    ) -> None:
        options = strategy_argument(strategy), size_argument(size)
        self.heap = chosen_heap(memory, heap)
        self.heap._require_open()
        self.heap._blocks.release_dropped(waits=True)
        place = bytearray(_core.SLAB_BYTES)
        check(_core.shmemx_slab_create(self.heap._handle, *options, place))
        self._handle = bytes(place)
        base = _core.slab_base(self._handle)
        self._addresses = range(base, base + _core.shmemx_slab_stat(self._handle, 0))
        self._owners: weakref.WeakSet[_ViewOwner] = weakref.WeakSet()
        self._streams: set[Stream] = set()
        self.heap._slabs.append(self)

    def _is_open(self) -> bool:
        return self in self.heap._slabs and self.heap._job is _state.job is not None

    def _has_views(self) -> bool:
        return len(self._owners) > 0

    def _streams_at(self, address: int) -> set[Stream] | None:
        return self._streams

    def _finish_streams(self) -> None:
        if self.heap._serves_gpu:
            for stream in {*self._streams, *current_streams().values()}:
                stream.synchronize()

    @property
    def handle(self) -> bytes:
        """The bytes of its shmemx_slab_t, to pass to a kernel by value."""
        _state.running()
        if not self._is_open():
            raise ValueError("the slab has been closed, or its heap or job has ended")
        return self._handle

    def array(self, dtype: object = "uint8") -> Array:
        """All of this PE's slab, in which a block lies at its `shmemx_slab_offset`."""
        base, element, owner = _core.slab_base(self.handle), dtype_named(dtype), _ViewOwner()
        self._owners.add(owner)
        shape = (len(self._addresses) // element.size,)
        return Array(owner, base, shape, element, self.heap.memory, self._streams)

    def stats(self) -> Stats:
        """Not collective. It waits for the current stream."""
        handle = self.handle
        self._finish_streams()
        return read_stats(_core.shmemx_slab_stat, handle)

    def reset(self) -> None:
        """Frees every block of this PE's slab. Not collective. It waits for the current stream."""
        handle = self.handle
        self._finish_streams()
        _core.shmemx_slab_reset(handle)

    def close(self) -> None:
        """Collective. If any PE still has a view of it, every PE raises BufferError."""
        if self._is_open():
            require_no_views("Slab.close", self.heap.team, [self])
            self.heap._slabs.remove(self)
            _core.shmemx_slab_destroy(self._handle)
