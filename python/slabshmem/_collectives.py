"""Collectives that move or combine data. Both arrays must be symmetric on the whole team."""

import functools
from typing import Any

from . import _core
from ._autograd import note_write
from ._core import Operand, operand
from ._dtypes import dtype_of_key
from ._errors import choose, require_match
from ._ordering import stream_handle
from ._teams import TEAM_WORLD, Team, live_team

_REALS = ("int", "uint", "float", "bfloat")
_KINDS_FOR_OP = {
    "sum": (*_REALS, "complex"),
    "prod": (*_REALS, "complex"),
    "min": (*_REALS, "bool"),
    "max": (*_REALS, "bool"),
    "and": ("int", "uint", "bool"),
    "or": ("int", "uint", "bool"),
    "xor": ("int", "uint", "bool"),
}


class _Routine:
    """A collective of the library, with its form for streams if it has one."""

    def __init__(self, name: str, unit: int = 1) -> None:
        self.on_host = getattr(_core, f"shmem_{name}", None) or getattr(_core, f"shmemx_{name}")
        self.on_stream = getattr(_core, f"shmemx_{name}_on_stream", None)
        self.unit = unit  # the bytes in what it counts

    def run(
        self, team: Team, dest: Operand, source: Operand, nbytes: int, stream: Any, root: int = 0
    ) -> None:
        count = nbytes // self.unit
        if dest.is_tensor:
            is_root = self is _BROADCAST and root == team.my_pe()
            if not (is_root and dest.address == source.address):
                note_write(dest.array)
        if stream is not None or dest.on_gpu or source.on_gpu:
            handle = stream_handle(stream, dest, source, has_stream_form=bool(self.on_stream))
            if handle is not None and self.on_stream:
                roots = [root] if self is _BROADCAST else []
                self.on_stream(team._handle, dest, source, count, *roots, handle)
                return
        self.on_host(team._handle, dest, source, count, root)  # Only a broadcast reads the root.


_BROADCAST = _Routine("broadcastmem")
_ALL_GATHER = _Routine("fcollectmem")
_ALL_TO_ALL = _Routine("alltoallmem")


@functools.cache
def _reduction(dtype_key: int, op: str, form: str) -> _Routine:
    dtype = dtype_of_key(dtype_key)
    if dtype.kind not in choose("op", op, _KINDS_FOR_OP):
        raise TypeError(f"there is no {op} of {dtype.name}")
    return _Routine(f"{dtype.c_name}_{op}_{form}", dtype.size)


def _operands(dest: Any, source: Any, team: Team, stream: Any) -> tuple[Operand, Operand]:
    pes = live_team(team)._outline
    written = operand("dest", dest, True, pes, stream)
    read = operand("source", source, False, pes, stream)
    distance = written.address - read.address
    # Where the sizes differ, what is in place depends on the rank, and not every PE would raise.
    if distance and abs(distance) < read.nbytes == written.nbytes:
        raise ValueError("dest and source overlap, and are not the same array")
    return written, read


def broadcast(
    dest: Any, source: Any, root: int, *, team: Team = TEAM_WORLD, stream: Any = None
) -> None:
    """Every `dest` gets the `source` of the team's PE `root`. The two may be the same array."""
    written, read = _operands(dest, source, team, stream)
    require_match(written, read)
    _BROADCAST.run(team, written, read, read.nbytes, stream, team._checked_pe("root", root))


def all_gather(dest: Any, source: Any, *, team: Team = TEAM_WORLD, stream: Any = None) -> None:
    """Every `dest` gets the `source` of each PE, in the team's order.

    `source` may be this PE's own part of `dest`.
    """
    written, read = _operands(dest, source, team, stream)
    require_match(written, read, dest_parts=len(team._pes))
    _ALL_GATHER.run(team, written, read, read.nbytes, stream)


def all_to_all(dest: Any, source: Any, *, team: Team = TEAM_WORLD, stream: Any = None) -> None:
    """Both have an equal part for each PE. Part j of PE i's `source` becomes part i on PE j.

    The two may be the same array.
    """
    written, read = _operands(dest, source, team, stream)
    require_match(written, read)
    count = read.nbytes // dtype_of_key(read.dtype).size
    if count % len(team._pes):
        raise ValueError(f"{count} elements make no equal parts for {len(team._pes)} PEs")
    _ALL_TO_ALL.run(team, written, read, read.nbytes // len(team._pes), stream)


def all_reduce(
    dest: Any, source: Any, op: str = "sum", *, team: Team = TEAM_WORLD, stream: Any = None
) -> None:
    """Every `dest` gets all PEs' `source` combined. The two may be the same array.

    `op` is sum, prod, min, max, and, or or xor.
    """
    written, read = _operands(dest, source, team, stream)
    dtype, nbytes = read.dtype, read.nbytes
    if written.dtype != dtype or written.nbytes != nbytes:  # Each call in Python shows in its time.
        require_match(written, read)
    _reduction(dtype, op, "reduce").run(team, written, read, nbytes, stream)


def reduce_scatter(
    dest: Any, source: Any, op: str = "sum", *, team: Team = TEAM_WORLD, stream: Any = None
) -> None:
    """`source` has a part for each PE, and PE i's `dest` gets all PEs' part i combined.

    `dest` may be this PE's own part of `source`, or its first.
    """
    written, read = _operands(dest, source, team, stream)
    require_match(written, read, source_parts=len(team._pes))
    _reduction(read.dtype, op, "reduce_scatter").run(team, written, read, written.nbytes, stream)
