"""Slabs: memory of a heap that kernels allocate from."""

from __future__ import annotations

import sys
import threading
import weakref

from . import _core, _state
from ._arrays import Array, layout_of
from ._blocks import Usage
from ._dtypes import dtype_named
from ._errors import check
from ._heaps import (
    Heap,
    Stats,
    bytes_argument,
    chosen_heap,
    read_stats,
    require_no_views,
    size_argument,
    strategy_argument,
)
from ._streams import Stream, current_streams

# A program may take its view before any kernel has made the slab grow.
_DEFAULT_VIEW_SIZE = 256 << 20


class _ViewOwner:
    """Lives as long as one view of a slab's first bytes."""

    def __init__(self, nbytes: int) -> None:
        self.nbytes = nbytes


class Slab:
    """Making one is collective over the heap's team. It ends by `close()`, or with its heap.

    With no `size` it grows on demand. With a `limit` it grows up to that, from `size` if given.
    """

    def __init__(
        self,
        heap: Heap | None = None,
        strategy: str | None = None,
        size: int | None = None,
        *,
        memory: str | None = None,
        limit: int | None = None,
    ) -> None:
        options = [strategy_argument(strategy), size_argument(size)]
        create = _core.shmemx_slab_create
        if limit is not None:
            options.append(size_argument(limit, "limit"))
            create = _core.shmemx_slab_create_growing
        self.heap = chosen_heap(memory, heap)
        self.heap._require_open()
        self.heap._blocks.release_dropped(waits=True)
        place = bytearray(_core.SLAB_BYTES)
        check(create(self.heap._handle, *options, place))
        self._handle = bytes(place)
        place = bytearray(8)
        check(_core.shmemi_slab_pointer(self._handle, place))
        self._pointer = int.from_bytes(place, sys.byteorder)
        base = _core.slab_base(self._handle)
        self._addresses = range(base, base + _core.shmemx_slab_stat(self._handle, 0))
        has_room = len(self._addresses) >= _DEFAULT_VIEW_SIZE
        self._least_view = _DEFAULT_VIEW_SIZE if size is limit is None and has_room else 0
        self._lock = threading.RLock()  # so that no trim overtakes the making of a view
        self._owners: weakref.WeakSet[_ViewOwner] = weakref.WeakSet()
        self._usage = Usage(self._new_owner)
        _core.add_span(self._addresses.start, self._addresses.stop, self._usage, False)
        self.heap._slabs.append(self)

    def _is_open(self) -> bool:
        return self in self.heap._slabs and self.heap._job is _state.job is not None

    def _has_views(self) -> bool:
        return len(self._owners) > 0

    def _viewed_bytes(self) -> int:
        return max((owner.nbytes for owner in self._owners), default=0)

    def _new_owner(self, nbytes: int | None = None) -> _ViewOwner:
        """For a view of so many bytes, or one within those that there are."""
        with self._lock:
            owner = _ViewOwner(self._viewed_bytes() if nbytes is None else nbytes)
            self._owners.add(owner)
        return owner

    def _finish_streams(self) -> None:
        if self.heap._serves_gpu:
            for stream in {*self._usage.streams.values(), *current_streams().values()}:
                assert isinstance(stream, Stream)  # Only blocks note graphs.
                stream.synchronize()

    def _require_open(self) -> None:
        _state.running()
        if not self._is_open():
            raise ValueError("the slab has been closed, or its heap or job has ended")

    @property
    def handle(self) -> bytes:
        """The bytes of its shmemx_slab_t, to pass to a kernel by value."""
        self._require_open()
        return self._handle

    @property
    def pointer(self) -> int:
        """The address of its shmemx_slab_t, for kernels that take no struct, such as Triton's."""
        self._require_open()
        if self.heap.memory == "host":
            raise ValueError("no kernel reaches host memory; use a device, managed or pinned slab")
        return self._pointer

    def array(self, dtype: object = "uint8") -> Array:
        """What this PE's slab has committed, in which a block lies at its `shmemx_slab_offset`.

        It waits for no kernel, and does not follow later growth. If the program has given no size
        or limit, and has neither reserved nor trimmed, it first commits 256 MiB if it can.
        """
        handle, element, place = self.handle, dtype_named(dtype), bytearray(8)
        with self._lock:
            if least := self._least_view:
                _core.shmemx_slab_reserve(handle, least)
                self._least_view = 0
            check(_core.shmemi_slab_cover(handle, place))
            owner = self._new_owner(int.from_bytes(place, sys.byteorder))
        layout = layout_of((owner.nbytes // element.size,), element.name, self.heap.memory)
        return Array(owner, self._addresses.start, layout, self._usage)

    def reserve(self, nbytes: int) -> None:
        """Commits at least so much of this PE's slab, or raises MemoryError. Not collective."""
        check(_core.shmemx_slab_reserve(self.handle, bytes_argument(nbytes, "nbytes")))
        self._least_view = 0

    def trim(self, keep: int = 0) -> int:
        """Gives back free memory, and returns how many bytes. Not collective.

        It waits for the current stream, and keeps `keep` bytes and all that a view covers.
        """
        handle, keep = self.handle, bytes_argument(keep, "keep")
        with self._lock:
            # A view that goes after this may leave work on a stream.
            keep = max(keep, self._viewed_bytes())
            self._finish_streams()
            self._least_view = 0
            return int(_core.shmemx_slab_trim(handle, keep))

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
            _core.remove_spans(self._addresses.start, self._addresses.stop)
            _core.shmemx_slab_destroy(self._handle)
