"""Teams: the sets of PEs that collectives and heaps work on."""

from __future__ import annotations

import array
import sys
import weakref
from collections.abc import Iterable, Sequence

from . import _core, _state
from ._errors import c_int, check


def new_handle() -> bytearray:
    """A place for the library to write a handle to."""
    return bytearray(8)


def read_handle(place: bytearray) -> int:
    return int.from_bytes(place, sys.byteorder)


class Team:
    """Some of the job's PEs, numbered from 0."""

    _handle: int
    _is_predefined = False
    _job: _state.Job | None = None  # the one that the fields below describe
    _pes: Sequence[int] = ()  # in the world's numbers
    _outline: tuple[int, ...] = ()  # an evenly spaced team that holds these holds all

    def __init__(self, pes: Iterable[int], tag: int = 0) -> None:
        """The team of these PEs of the world, in this order. Collective over them alone.

        Threads that make teams at the same time need different tags.
        """
        _state.running()
        listed = array.array("i", [c_int("a PE", pe) for pe in pes])
        place = new_handle()
        check(_core.shmemx_team_create(listed.tobytes(), len(listed), c_int("tag", tag), place))
        self._handle = read_handle(place)
        self._describe()

    def _describe(self) -> None:
        job = _state.running()
        pes = tuple(
            _core.shmem_team_translate_pe(self._handle, pe, TEAM_WORLD._handle)
            for pe in range(_core.shmem_team_n_pes(self._handle))
        )
        stride = pes[1] - pes[0] if len(pes) > 1 else 1
        spaced = range(pes[0], pes[0] + len(pes) * stride, stride)
        if tuple(spaced) == pes:
            self._pes, self._outline = spaced, tuple({*pes[:2], pes[-1]})
        else:
            self._pes = self._outline = pes
        self._job = job
        _described[self._handle] = self

    def _holds(self, other: Team) -> bool:
        needed = other._outline if isinstance(self._pes, range) else other._pes
        return all(pe in self._pes for pe in needed)

    def my_pe(self) -> int:
        return live_team(self)._pes.index(_state.running().pe)

    def n_pes(self) -> int:
        return len(live_team(self)._pes)

    def translate_pe(self, pe: int, other: Team) -> int | None:
        """The number in the other team of this team's `pe`, or None if it is not in it."""
        in_world = self._pes[self._checked_pe("pe", pe)]
        return other._pes.index(in_world) if in_world in live_team(other)._pes else None

    def _checked_pe(self, what: str, pe: int) -> int:
        size = self.n_pes()
        if not 0 <= c_int(what, pe) < size:
            raise ValueError(f"{what} is {pe}; the team's PEs are 0 to {size - 1}")
        return pe

    def split_strided(self, start: int, stride: int, size: int) -> Team | None:
        """The team of `size` PEs from `start` on, or None on the others. Collective."""
        place = new_handle()
        numbers = c_int("start", start), c_int("stride", stride), c_int("size", size)
        check(_core.shmem_team_split_strided(live_team(self)._handle, *numbers, place))
        return _split_team(place) if any(place) else None

    def split_2d(self, width: int) -> tuple[Team, Team]:
        """This PE's row and column, with the PEs laid out in rows of `width`. Collective."""
        row, column = new_handle(), new_handle()
        check(
            _core.shmem_team_split_2d(live_team(self)._handle, c_int("width", width), row, column)
        )
        return _split_team(row), _split_team(column)

    def sync(self) -> None:
        """Waits for all the team's PEs. Unlike `barrier`, it does not complete puts."""
        _core.shmem_team_sync(live_team(self)._handle)

    def destroy(self) -> None:
        """Collective. The team's heaps must be closed first."""
        if live_team(self)._is_predefined:
            raise ValueError("a predefined team cannot be destroyed")
        if any(heap.team is self for heap in _state.running().heaps):
            raise ValueError("the team still has a heap; close that first")
        self._job = None
        _core.shmem_team_destroy(self._handle)


def _split_team(place: bytearray) -> Team:
    team = Team.__new__(Team)
    team._handle = read_handle(place)
    team._describe()
    return team


def _predefined_team(handle: int) -> Team:
    team = Team.__new__(Team)
    team._handle, team._is_predefined = handle, True
    return team


def live_team(team: Team) -> Team:
    """Returns its argument, described for the running job."""
    if not isinstance(team, Team):
        raise TypeError(f"team must be a Team, not {type(team).__name__}")
    if team._job is not _state.job or team._job is None:
        _state.running()
        if not team._is_predefined:
            raise ValueError("the team has been destroyed, or its job has ended")
        team._describe()
    return team


def team_with_handle(handle: int) -> Team:
    """For a compiled program, which holds only numbers."""
    predefined = (TEAM_WORLD, TEAM_SHARED, TEAM_SELF)
    return predefined[handle - 1] if handle <= len(predefined) else _described[handle]


_described: weakref.WeakValueDictionary[int, Team] = weakref.WeakValueDictionary()
TEAM_WORLD = _predefined_team(1)
TEAM_SHARED = _predefined_team(2)
TEAM_SELF = _predefined_team(3)
