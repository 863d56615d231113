"""Finds the block for a new array: a spare that all PEs have dropped, or one from the library.

A spare costs one barrier, in which the PEs compare their choices. If the current stream of any PE
is still busy, it may be at work on any PE's copy of the spare. Then the streams meet too, so that
the new array's work comes after the old one's, and no host waits.
"""

from __future__ import annotations

import gc
from typing import TYPE_CHECKING

from . import _core, _state
from ._blocks import Block, Owner, Users
from ._errors import check
from ._graphs import graph_of
from ._streams import Stream, current_streams

if TYPE_CHECKING:
    from ._heaps import Heap

TOO_LARGE = 2**62  # Larger sizes are cut to this, which still fails on every PE.

# What a PE's current streams are doing. The highest among the PEs counts.
_IDLE, _BUSY, _CAPTURED = range(3)


def allocate(heap: Heap, routine: bytes, nbytes: int, zeroes: bool, has_voted: bool) -> Owner:
    """has_voted says that reuse.c has found the PEs' choices to differ."""
    blocks, size = heap._blocks, TOO_LARGE if nbytes > TOO_LARGE else nbytes or 1
    shelf, state, may_reuse = _look_at_streams(heap) if heap._serves_gpu else ((), _IDLE, True)
    spare = blocks.take_spare(shelf, size) if may_reuse else None
    choice = min(nbytes, TOO_LARGE), state, spare.serial if spare else 0
    if has_voted or not _core.vote(routine, heap.team._handle, *choice):
        spare, state = _reconcile(heap, routine, nbytes, shelf, spare, state)
    # With idle streams, the library can fit the size and zero the block at no risk.
    if spare and state == _IDLE and (zeroes or spare.size != size):
        blocks.put_back(spare)
        spare = None

    block = spare or _new_block(heap, nbytes, size, zeroes)
    owner: Owner = _core.hand_out(blocks, block)
    if tuple(block.streams) != shelf:
        users = _current_users()
        block.streams = {handle: users[handle] for handle in shelf}
    if state == _CAPTURED or (spare and state == _BUSY):
        _hand_over_on_stream(heap, block, size if zeroes else 0, state)
    return owner


def _current_users() -> Users:
    """In a capture: its graph, the stream that is captured, and any other."""
    users: Users = {stream.handle: stream for stream in current_streams().values()}
    for stream in current_streams().values():
        if graph := graph_of(stream):
            return {graph.handle: graph, stream.handle: stream, **users}
    return users


def _look_at_streams(heap: Heap) -> tuple[tuple[int, ...], int, bool]:
    """The handles of a new block's first users, their state, and whether it may be a spare."""
    handles = _core.current_handles()
    for handle in handles:
        if handle and _core.shmemi_capture_of(handle):
            # Only here does a graph come first, so its shelf has no block from before the capture.
            shelf = tuple(_current_users())
            return (shelf, _IDLE, False) if heap.memory == "pinned" else (shelf, _CAPTURED, True)
    if heap.memory != "device":
        return (), _IDLE, True  # The CPU may touch it at once, so no stream hands it over.
    for handle in handles:
        if not _core.shmemi_stream_is_idle(handle):
            # Another PE may end a stream's wait only after this allocation.
            return handles, _BUSY, len(handles) == 1 and not waiting_streams()
    return handles, _IDLE, bool(handles)  # Another PE may be busy, and they meet on a stream.


def waiting_streams() -> set[Stream]:
    """Those that have been given a wait_until, and have not been seen idle since."""
    waiting = _state.running().waiting_streams
    for stream in list(waiting):
        if not graph_of(stream) and _core.shmemi_stream_is_idle(stream.handle):
            waiting.discard(stream)
    return waiting


def _reconcile(
    heap: Heap, routine: bytes, nbytes: int, shelf: tuple[int, ...], spare: Block | None, state: int
) -> tuple[Block | None, int]:
    """After choices that differed. Gives the newest spare that all PEs have, and their state."""
    blocks, team = heap._blocks, heap.team._handle

    def are_equal(value: int) -> bool:
        return bool(_core.shmemi_all_equal(routine, team, value))

    try:
        if not are_equal(min(nbytes, TOO_LARGE)):
            raise ValueError(f"the PEs ask for different sizes; this one for {nbytes} bytes")
        if not are_equal(state == _CAPTURED):
            raise ValueError("some PEs allocate while they capture a graph, and others do not")
        state = _core.shmemi_highest(routine, team, state)
        while not are_equal(serial := spare.serial if spare else 0):  # Each round lowers some.
            lowest = TOO_LARGE - _core.shmemi_highest(routine, team, TOO_LARGE - serial)
            if spare and serial > lowest:
                blocks.put_back(spare)
                spare = blocks.take_spare(shelf, nbytes or 1, lowest) if lowest else None
    except ValueError:
        if spare:
            blocks.put_back(spare)
        raise
    return spare, state


def _new_block(heap: Heap, nbytes: int, size: int, zeroes: bool) -> Block:
    routine = _core.shmemx_heap_calloc if zeroes else _core.shmemx_heap_malloc
    heap._blocks.release_dropped()
    address = routine(heap._handle, size)
    if not address:
        # All PEs fail alike, so all try again, with what cycles and streams were holding.
        gc.collect()
        heap._blocks.release_dropped(waits=True)
        address = routine(heap._handle, size)
    if not address:
        stats = heap.stats()
        raise MemoryError(
            f"cannot allocate {nbytes} bytes of {heap.memory} memory: the heap has "
            f"{stats.avail} bytes free, and its largest free block has {stats.largest_free}"
        )
    return heap._blocks.add(address, size)


def _hand_over_on_stream(heap: Heap, block: Block, zeroed_bytes: int, state: int) -> None:
    """In a graph the block's earlier user may also be the last replay."""
    stream, *others = (user for user in block.streams.values() if isinstance(user, Stream))

    def meet() -> None:
        if len(heap.team._pes) > 1:
            check(_core.shmemx_team_barrier_on_stream(heap.team._handle, stream.handle))

    meet()
    if zeroed_bytes:
        check(_core.shmemi_zero_on_stream(block.address, zeroed_bytes, stream.handle))
        meet()  # or another PE's put could come first
    if state == _BUSY:
        block.ready = stream.mark()
        for other in others:
            check(_core.shmemi_stream_wait_for_event(other.handle, block.ready.handle))
