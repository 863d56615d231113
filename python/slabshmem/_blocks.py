"""Tracks a heap's blocks from their allocation until the library may reuse them.

The garbage collector only queues a block. The heap's next collective call releases it, so nothing
runs in a finalizer that could wait, take a lock, or call the library from a forked process.
"""

from __future__ import annotations

import bisect
import collections
import threading
import weakref
from typing import NamedTuple

from . import _core
from ._streams import Event, Stream


class Block:
    """The owner of an array's memory. It goes when the last view does."""

    __slots__ = ("__weakref__", "address", "dropped")

    def __init__(self, address: int, dropped: collections.deque[int]) -> None:
        self.address = address
        self.dropped = dropped

    def __del__(self) -> None:
        self.dropped.append(self.address)


class _Use(NamedTuple):
    end: int
    block: weakref.ref[Block]
    streams: set[Stream]


class Blocks:
    """A block is first live, then dropped, then busy while a stream uses it, and then released."""

    def __init__(self, heap_handle: int, has_streams: bool) -> None:
        self._heap_handle = heap_handle
        self._has_streams = has_streams
        self._lock = threading.RLock()
        self._dropped: collections.deque[int] = collections.deque()
        self._uses: dict[int, _Use] = {}
        self._starts: list[int] = []  # its keys, sorted
        self._busy: list[tuple[int, list[Event]]] = []

    def add(self, address: int, size: int) -> Block:
        block = Block(address, self._dropped)
        with self._lock:
            self._uses[address] = _Use(address + size, weakref.ref(block), set())
            bisect.insort(self._starts, address)
        return block

    def count_live(self) -> int:
        with self._lock:
            return len(self._uses) - len(self._dropped)

    def _use_at(self, address: int) -> _Use | None:
        with self._lock:
            index = bisect.bisect(self._starts, address) - 1
            use = self._uses[self._starts[index]] if index >= 0 else None
        return use if use and address < use.end else None

    def block_at(self, address: int) -> Block | None:
        use = self._use_at(address)
        return use.block() if use else None

    def streams_at(self, address: int) -> set[Stream] | None:
        """The streams that use the block around this address, for the caller to add to."""
        use = self._use_at(address) if self._has_streams else None
        return use.streams if use else None

    def release_dropped(self, waits: bool = False) -> None:
        """Releases the dropped blocks that no stream still works on, or waits for the streams."""
        with self._lock:
            events: dict[Stream, Event] = {}
            while self._dropped:
                address = self._dropped.popleft()
                streams = self._uses.pop(address).streams
                del self._starts[bisect.bisect_left(self._starts, address)]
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
