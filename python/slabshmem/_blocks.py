"""Tracks a heap's blocks from their allocation until the library may reuse them.

The garbage collector only queues a block. The heap's next collective call deals with it, so nothing
runs in a finalizer that could wait, take a lock, or call the library from a forked process.
"""

from __future__ import annotations

import bisect
import collections
import itertools
import operator
import threading
from collections.abc import Callable
from typing import NamedTuple

from . import _core
from ._errors import check
from ._graphs import Graph, graph_of
from ._streams import Event, Stream, current_streams

Users = dict[int, Stream | Graph]  # by handle

_serial_of = operator.attrgetter("serial")


class Usage:
    """The streams that work on a block or slab."""

    __slots__ = ("new_owner", "ready", "streams")

    def __init__(self, new_owner: Callable[[], object] = lambda: None) -> None:
        self.new_owner = new_owner  # gives something that counts as a view of the memory
        self.streams: Users = {}
        self.ready: Event | None = None  # until then, an earlier array may be using the memory

    def note(self, stream: Stream) -> None:
        self.streams[stream.handle] = stream

    def hold_up(self, handle: int) -> None:
        """Makes a stream that is new to the memory wait until that is ready."""
        if self.ready and handle not in self.streams and not _core.shmemi_capture_of(handle):
            check(_core.shmemi_stream_wait_for_event(handle, self.ready.handle))


class Block(Usage):
    __slots__ = ("address", "is_spare", "serial", "shelf", "size")

    def __init__(self, address: int, size: int) -> None:
        super().__init__()
        self.address, self.size = address, size
        self.serial = 0  # counts the heap's allocations, so it is the same on all PEs
        self.is_spare = False
        self.shelf: tuple[int, ...] = ()  # the handles of its users, when it was dropped

    def note(self, stream: Stream) -> None:
        if self.ready:
            self.hold_up(stream.handle)
        self.streams[stream.handle] = stream
        if stream.handle and (graph := graph_of(stream)):
            self.streams[graph.handle] = graph


class Owner:
    """Holds a block for an array. It goes when the last view does. reuse.c makes it."""

    __slots__ = ("__weakref__", "block", "dropped")

    block: Block
    dropped: list[Block]

    def __del__(self) -> None:
        self.dropped.append(self.block)


class _Awaited(NamedTuple):
    event: Event
    spares: list[tuple[Block, int]]  # with their serials, which change if they are taken again


class Blocks:
    """A block is first live, then dropped, and then spare. From there an allocation takes it again,
    or it is released to the library once its streams have finished with it."""

    def __init__(self, heap_handle: int, has_streams: bool, keeps_spares: bool) -> None:
        self._heap_handle = heap_handle
        self._has_streams = has_streams
        self._keeps_spares = keeps_spares  # otherwise an allocation leaves none behind
        self._lock = threading.RLock()
        self._serials = itertools.count(1)
        self._dropped: list[Block] = []
        self._owned_count = 0  # live, or dropped and not yet on a shelf
        self._spare_count = 0
        # By shelf and by size, with the newest last.
        self._spares: dict[tuple[int, ...], dict[int, list[Block]]] = {}
        self._unrecorded: set[Block] = set()  # spares that have no events yet
        self._events: dict[int, collections.deque[_Awaited]] = {}  # of each user, in their order
        self._has_released = False  # since the library last allocated, which settles releases

    def add(self, address: int, size: int) -> Block:
        block = Block(address, size)
        _core.add_span(address, address + size, block, True)
        with self._lock:
            self._owned_count += 1
            self._has_released = False
        return block

    def count_live(self) -> int:
        with self._lock:
            return self._owned_count - len(self._dropped)

    def take_spare(self, shelf: tuple[int, ...], size: int, newest: int = 0) -> Block | None:
        """The newest spare of that size, up to a serial if one is given. Failing that, a spare of
        up to twice the size."""
        with self._lock:
            if self._has_released:
                return None
            self._shelve_dropped()
            by_size = self._spares.get(shelf)
            if not by_size or (self._spare_count > 1 and not self._keeps_spares):
                return None
            if size not in by_size:
                size = min((each for each in by_size if size < each <= 2 * size), default=0)
            spares = by_size.get(size, [])
            count = bisect.bisect(spares, newest, key=_serial_of) if newest else len(spares)
            if not count:
                return None
            self._owned_count += 1
            return self._unshelve(spares[count - 1])

    def put_back(self, block: Block) -> None:
        with self._lock:
            self._shelve(block)

    def _shelve_dropped(self) -> None:
        while self._dropped:
            try:
                block = self._dropped.pop()
            except IndexError:  # reuse.c takes blocks without the lock.
                return
            block.shelf = tuple(block.streams)
            self._shelve(block)

    def _shelve(self, block: Block) -> None:
        spares = self._spares.setdefault(block.shelf, {}).setdefault(block.size, [])
        bisect.insort(spares, block, key=_serial_of)
        block.is_spare = True
        self._owned_count -= 1
        self._spare_count += 1
        self._unrecorded.add(block)

    def _unshelve(self, block: Block) -> Block:
        by_size = self._spares[block.shelf]
        spares = by_size[block.size]
        if len(spares) > 1:
            del spares[bisect.bisect_left(spares, block.serial, key=_serial_of)]
        elif len(by_size) > 1:
            del by_size[block.size]
        else:
            del self._spares[block.shelf]
        block.is_spare = False
        self._spare_count -= 1
        self._unrecorded.discard(block)
        return block

    def _record_events(self) -> list[Block]:
        """Returns the spares that need none."""
        unused = []
        waiting: dict[int, _Awaited] = {}
        for block in list(self._unrecorded):
            streams = [user for user in block.streams.values() if isinstance(user, Stream)]
            if any(map(graph_of, streams)):
                continue  # An event would go into the graph.
            self._unrecorded.remove(block)
            for stream in streams:
                if stream.handle not in waiting and _core.shmemi_stream_is_idle(stream.handle):
                    del block.streams[stream.handle]
            if not block.streams:
                unused.append(self._unshelve(block))
            for user in block.streams.values():
                if user.handle not in waiting:
                    waiting[user.handle] = entry = _Awaited(user.record(), [])
                    self._events.setdefault(user.handle, collections.deque()).append(entry)
                waiting[user.handle].spares.append((block, block.serial))
        return unused

    def _poll_events(self) -> list[Block]:
        """Returns the spares whose last event has been reached."""
        unused = []
        for handle, events in list(self._events.items()):
            while events and events[0].event.is_reached():
                for block, serial in events.popleft().spares:
                    if block.is_spare and block.serial == serial:
                        block.streams.pop(handle, None)
                        if not block.streams:
                            unused.append(self._unshelve(block))
            if not events:
                del self._events[handle]
        return unused

    def release_dropped(self, waits: bool = False) -> None:
        """Releases the dropped blocks that no stream still works on, or waits for the streams."""
        if self._has_streams and any(map(graph_of, current_streams().values())):
            return  # Asking about an event would ruin the capture.
        with self._lock:
            self._shelve_dropped()
            unused = self._record_events()
            latest = [events[-1].event for events in self._events.values()] if waits else []
        for event in latest:
            event.wait()
        with self._lock:
            unused += self._poll_events()
        for block in sorted(unused, key=_serial_of):
            self._has_released = True
            _core.remove_spans(block.address, block.address + block.size)
            _core.shmemx_heap_release(self._heap_handle, block.address)
