"""Tracks a heap's blocks from their allocation until the library may reuse them.

The garbage collector only queues a block. The heap's next collective call releases it, so nothing
runs in a finalizer that could wait, take a lock, or call the library from a forked process.
"""

from __future__ import annotations

import collections
import threading
import weakref
from collections.abc import Callable

from . import _core
from ._streams import Event, Stream


class Usage:
    """The streams that work on a block or slab."""

    __slots__ = ("new_owner", "streams")

    def __init__(self, new_owner: Callable[[], object]) -> None:
        self.new_owner = new_owner  # gives something that counts as a view of the memory
        self.streams: dict[int, Stream] = {}  # by handle

    def note(self, stream: Stream) -> None:
        self.streams[stream.handle] = stream


class Block(Usage):
    __slots__ = ("address", "size")

    address: int
    size: int


class Owner:
    """Holds a block for an array. It goes when the last view does."""

    __slots__ = ("__weakref__", "block", "dropped")

    block: Block
    dropped: collections.deque[Block]

    def __del__(self) -> None:
        self.dropped.append(self.block)


class Blocks:
    """A block is first live, then dropped, then busy while a stream uses it, and then released."""

    def __init__(self, heap_handle: int, has_streams: bool) -> None:
        self._heap_handle = heap_handle
        self._has_streams = has_streams
        self._lock = threading.RLock()
        self._dropped: collections.deque[Block] = collections.deque()
        self._count = 0
        self._busy: list[tuple[int, list[Event]]] = []

    def add(self, address: int, size: int) -> Owner:
        owner = Owner()
        owner.dropped, owner.block = self._dropped, Block(weakref.ref(owner))
        owner.block.address, owner.block.size = address, size
        with self._lock:
            self._count += 1
        _core.add_span(address, address + size, owner.block)
        return owner

    def count_live(self) -> int:
        with self._lock:
            return self._count - len(self._dropped)

    def release_dropped(self, waits: bool = False) -> None:
        """Releases the dropped blocks that no stream still works on, or waits for the streams."""
        with self._lock:
            events: dict[Stream, Event] = {}
            while self._dropped:
                block = self._dropped.popleft()
                address = block.address
                streams = block.streams.values() if self._has_streams else ()
                self._count -= 1
                _core.remove_spans(address, address + block.size)
                awaited = []
                for stream in streams:
                    if stream not in events:
                        events[stream] = stream.record()
                    awaited.append(events[stream])
                self._busy.append((address, awaited))
            busy, self._busy = self._busy, []

        for address, awaited in busy:
            for event in awaited if waits else ():
                event.wait()
            if not awaited or all(event.is_reached() for event in awaited):
                _core.shmemx_heap_release(self._heap_handle, address)
            else:
                with self._lock:
                    self._busy.append((address, awaited))
