"""Collectives that move or combine data. collectives.c checks and makes the calls.

On the host, both arrays must be symmetric on the whole team. A stream takes any that a GPU reaches.
"""

import functools
from typing import Any

from . import _core
from ._core import ALL_GATHER, ALL_REDUCE, ALL_TO_ALL, BROADCAST, REDUCE_SCATTER, collective
from ._dtypes import dtype_of_key
from ._errors import choose, require_match
from ._heaps import default_heap
from ._ordering import require_streams_meet, stream_handle, streams_meet
from ._teams import TEAM_WORLD, Team, live_team
from ._tracing import make_traceable

_INTEGERS = ("int", "uint")
_FLOATS = ("float", "bfloat")
# With the numbers of abi/reduction.h.
_OPS = {
    "sum": (5, (*_INTEGERS, *_FLOATS, "complex")),
    "avg": (7, (*_FLOATS, "complex")),
    "prod": (6, (*_INTEGERS, *_FLOATS, "complex")),
    "min": (4, (*_INTEGERS, *_FLOATS, "bool")),
    "max": (3, (*_INTEGERS, *_FLOATS, "bool")),
    "and": (0, (*_INTEGERS, "bool")),
    "or": (1, (*_INTEGERS, "bool")),
    "xor": (2, (*_INTEGERS, "bool")),
}
_NUMBERS = {"bool": 0, "uint": 0, "int": 1, "float": 2, "bfloat": 3, "complex": 5}


@functools.cache
def _reducer_of(dtype_key: int, op: str) -> int:
    """The three bytes of a shmemi_reducer_t."""
    dtype = dtype_of_key(dtype_key)
    code, kinds = choose("op", op, _OPS)
    if dtype.kind not in kinds:
        advice = "; take the sum, and divide it" if op == "avg" and dtype.kind in _INTEGERS else ""
        raise TypeError(f"there is no {op} of {dtype.name}{advice}")
    kind, width = dtype.kind, dtype.size
    if kind == "complex" and op != "prod":  # Each part is summed alone, which streams can do.
        kind, width = "float", width // 2
    return code | _NUMBERS[kind] << 8 | width << 16


def _collective_stream(
    team: Team, given: Any, dest: _core.Operand, source: _core.Operand, has_stream_form: bool
) -> int | None:
    if dest.on_gpu and source.on_gpu and has_stream_form:
        if team is TEAM_WORLD and not streams_meet(team):
            default_heap("device")
        require_streams_meet(team)
    for name, each in ("dest", dest), ("source", source):
        if each.on_gpu and each.device not in (-1, own := _core.shmemi_gpu_index()):
            raise ValueError(f"{name} is on GPU {each.device}, and this PE uses GPU {own}")
    handle = stream_handle(given, dest, source, has_stream_form=has_stream_form)
    if handle is not None:
        require_streams_meet(team)
    return handle


_core.set_collective_helpers(Team, live_team, require_match, _reducer_of, _collective_stream)


def broadcast(
    dest: Any, source: Any, root: int, *, team: Team = TEAM_WORLD, stream: Any = None
) -> None:
    """Every `dest` gets the `source` of the team's PE `root`. The two may be the same array."""
    collective(BROADCAST, dest, source, root, team, stream)


def all_gather(dest: Any, source: Any, *, team: Team = TEAM_WORLD, stream: Any = None) -> None:
    """Every `dest` gets the `source` of each PE, in the team's order.

    `source` may be this PE's own part of `dest`.
    """
    collective(ALL_GATHER, dest, source, None, team, stream)


def all_to_all(dest: Any, source: Any, *, team: Team = TEAM_WORLD, stream: Any = None) -> None:
    """Both have an equal part for each PE. Part j of PE i's `source` becomes part i on PE j.

    The two may be the same array.
    """
    collective(ALL_TO_ALL, dest, source, None, team, stream)


def all_reduce(
    dest: Any, source: Any, op: str = "sum", *, team: Team = TEAM_WORLD, stream: Any = None
) -> None:
    """Every `dest` gets all PEs' `source` combined. The two may be the same array.

    `op` is sum, avg, prod, min, max, and, or or xor.
    """
    collective(ALL_REDUCE, dest, source, op, team, stream)


def reduce_scatter(
    dest: Any, source: Any, op: str = "sum", *, team: Team = TEAM_WORLD, stream: Any = None
) -> None:
    """`source` has a part for each PE, and PE i's `dest` gets all PEs' part i combined.

    `dest` may be this PE's own part of `source`, or its first.
    """
    collective(REDUCE_SCATTER, dest, source, op, team, stream)


make_traceable(broadcast, BROADCAST)
make_traceable(all_gather, ALL_GATHER)
make_traceable(all_to_all, ALL_TO_ALL)
make_traceable(all_reduce, ALL_REDUCE)
make_traceable(reduce_scatter, REDUCE_SCATTER)
