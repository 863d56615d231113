"""Decides where an operation runs, and completes operations: on the host, or on a stream."""

from typing import Any

from . import _core, _state
from ._allocation import waiting_streams
from ._arrays import Array
from ._core import Operand, operand
from ._dlpack import stream_for_foreign
from ._heaps import heap_holding
from ._streams import Stream, current_streams, library_of
from ._teams import TEAM_WORLD, Team, live_team


def _stream_for(given: Any, operands: tuple[Operand, ...]) -> Stream | None:
    if given is not None:
        return Stream(given)
    streams = current_streams()
    for each in operands:
        if each.on_gpu and (library := library_of(each.array)) in streams:
            return streams[library]
    return next(iter(streams.values()), None)


def _is_foreign(each: Operand) -> bool:
    return each.on_gpu and not isinstance(each.array, Array) and not library_of(each.array)


def _note_use(stream: Stream, used: Operand) -> bool:
    """Keeps the operand's block from reuse while the stream works. Returns whether a GPU can
    reach the operand."""
    if not used.on_gpu and not heap_holding(used.address, _state.running().gpu_heaps):
        return False
    if usage := _core.usage_at(used.address):
        usage.note(stream)
    return True


def _complete_on_host(stream: Stream) -> None:
    if _state.running().gpu_heaps:
        _core.shmemx_quiet_on_stream(stream.handle)
    stream.synchronize()


def stream_handle(given: Any, *operands: Operand, has_stream_form: bool = True) -> int | None:
    """The stream to put an operation on, or None if it runs on the host.

    An operation on GPU arrays that cannot go on its stream first waits for that stream.
    """
    if given is None:
        for each in operands:
            if each.on_gpu:
                break
        else:
            return None
    stream = _stream_for(given, operands)
    if stream is None:
        return None
    if any(map(_is_foreign, operands)) and stream != stream_for_foreign(given):
        has_stream_form = False
    reached = [_note_use(stream, each) or not each.nbytes for each in operands]
    if has_stream_form and all(reached) and _state.running().gpu_heaps:
        return stream.handle
    _complete_on_host(stream)
    return None


def note_wait(given: Any, element: Operand) -> None:
    """For an allocation to know that the stream may be waiting for another PE."""
    if (
        stream := _stream_for(given, (element,))
    ) and stream not in _state.running().waiting_streams:
        waiting_streams().add(stream)


def streams_meet(team: Team) -> bool:
    """Whether a heap that GPUs reach spans the team."""
    job = _state.running()
    known = job.stream_teams
    if team not in known and any(heap.team._holds(team) for heap in job.gpu_heaps):
        known.add(team)
    return team in known


def require_streams_meet(team: Team) -> None:
    if not streams_meet(team):
        raise ValueError(
            "streams meet only on a team with a device, managed or pinned heap; "
            'first call default_heap("device") on all PEs, or Heap("device", team=team)'
        )


def record_stream(array: Any, stream: Any) -> None:
    """Keeps the array's block from being reused until the stream has done all that it had been
    given when the array was dropped."""
    _note_use(Stream(stream), operand("array", array, False, _state.running().pe))


def _implicit_streams() -> set[Stream]:
    return set(current_streams().values()) if _state.running().gpu_heaps else set()


def quiet(*, stream: Any = None) -> None:
    """Completes this PE's puts and atomics.

    With `stream`, or while a graph is captured, it does so in stream order and returns at once.
    Otherwise it also waits for the current stream.
    """
    streams = _implicit_streams() if stream is None else {Stream(stream)}
    for each in streams:
        if _state.running().gpu_heaps and (stream is not None or each.is_capturing()):
            _core.shmemx_quiet_on_stream(each.handle)
            return
    for each in streams:
        _complete_on_host(each)
    _core.shmem_quiet()


def fence(*, stream: Any = None) -> None:
    """Orders this PE's puts and atomics to each other PE: earlier ones arrive first."""
    if stream is not None or _implicit_streams():
        quiet(stream=stream)
    else:
        _core.shmem_fence()


def barrier(team: Team = TEAM_WORLD, *, stream: Any = None) -> None:
    """Completes this PE's puts and atomics, and waits for all the team's PEs.

    With `stream`, or while a graph is captured, the streams wait for each other instead.
    """
    handle = live_team(team)._handle
    streams = _implicit_streams() if stream is None else {Stream(stream)}
    for each in streams:
        if stream is not None or each.is_capturing():
            require_streams_meet(team)
            _core.shmemx_team_barrier_on_stream(handle, each.handle)
            return
    for each in streams:
        _complete_on_host(each)
    if team is TEAM_WORLD:
        _core.shmem_barrier_all()
    else:
        _core.shmem_quiet()
        _core.shmem_team_sync(handle)


def barrier_all(*, stream: Any = None) -> None:
    """`barrier` on all PEs."""
    barrier(TEAM_WORLD, stream=stream)


def sync_all() -> None:
    """Waits for all PEs, and completes nothing."""
    TEAM_WORLD.sync()
