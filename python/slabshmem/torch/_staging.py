"""Where the host carries out a team's collectives on streams, as between nodes, large buffers that
lie in no heap are copied through the pool. The host is several times as fast on a heap."""

import torch

from .. import _core, _state
from .._core import ALL_GATHER, ALL_REDUCE, ALL_TO_ALL, BROADCAST, REDUCE_SCATTER
from .._heaps import heap_holding

ON_HOST = -1  # in place of a stream

_NEVER_STAGED = 16 << 10  # for each rank; small calls have no time to look closer
_LEAST_STAGED = 2 << 20  # for all ranks together
_LEAST_WORKSPACE, _MOST_WORKSPACE = 4 << 20, 68 << 20
_ALIGNMENT = 512

# Addresses by team, and then by stream, capture and size. Only a stream's order keeps a call from
# overwriting the last one's data, and a graph may be replayed on any stream.
_workspaces: dict[int, dict[tuple[int, bool, int], int]] = {}


def rows_of(kind: int, ranks: int) -> tuple[int, int]:
    """The parts of a collective's output, and of its input."""
    rows_out = ranks if kind in (ALL_TO_ALL, ALL_GATHER) else 1
    return rows_out, ranks if kind in (ALL_TO_ALL, REDUCE_SCATTER) else 1


def _workspace(team: int, stream: int, nbytes: int) -> int:
    """0 if there is none so large."""
    if nbytes > _MOST_WORKSPACE:
        return 0
    size = _LEAST_WORKSPACE if nbytes <= _LEAST_WORKSPACE else _MOST_WORKSPACE
    key = stream, torch.cuda.is_current_stream_capturing(), size
    own = _workspaces.setdefault(team, {})
    if not own.get(key):
        own[key] = _core.pool_allocate(size)
    return own[key]


def release_workspaces(team: int) -> None:
    for address in filter(None, _workspaces.pop(team, {}).values()):
        _core.pool_release(address)


def collective(code: int, dest: int, source: int, size: int, team: int, stream: int) -> None:
    """It makes one call of the library either way, so each rank chooses for itself."""
    if size <= _NEVER_STAGED or stream == ON_HOST or _core.shmemi_streams_can_stage(team):
        _core.raw_collective(code, dest, source, size, team, stream)
        return
    job, kind, ranks = _state.running(), code & 0xFF, _core.shmem_team_n_pes(team)
    written, read = (size * rows for rows in rows_of(kind, ranks))
    if max(written, read) * ranks <= _LEAST_STAGED or (
        heap_holding(dest, job.gpu_heaps) and heap_holding(source, job.gpu_heaps)
    ):
        _core.raw_collective(code, dest, source, size, team, stream)
        return
    distance = 0 if kind in (BROADCAST, ALL_REDUCE) else -(-read // _ALIGNMENT) * _ALIGNMENT
    if not (given := _workspace(team, stream, distance + written)):
        _core.raw_collective(code, dest, source, size, team, stream)
        return
    is_root = kind == BROADCAST and code >> 8 == _core.shmem_team_my_pe(team)
    if is_root or kind != BROADCAST:
        _core.shmemx_putmem_on_stream(given, source, read, job.pe, stream)
    _core.raw_collective(code, given + distance, given, size, team, stream)
    if not is_root:
        _core.shmemx_getmem_on_stream(dest, given + distance, written, job.pe, stream)
