"""Teams: the sets of PEs that collectives and heaps work on."""

from __future__ import annotations

import sys

from . import _core, _state
from ._errors import c_int, check


def new_handle() -> bytearray:
    """A place for the library to write a handle to."""
    return bytearray(8)


def read_handle(place: bytearray) -> int:
    return int.from_bytes(place, sys.byteorder)


class Team:
    """Some of the job's PEs, numbered from 0. New ones come from splitting TEAM_WORLD."""

    def __init__(self, handle: int, is_predefined: bool = False) -> None:
        self._handle = handle
        self._is_predefined = is_predefined
        self._job: _state.Job | None = None  # the one that the fields below describe
        self._pes = range(0)  # in the world's numbers
        self._outline: tuple[int, ...] = ()
        if not is_predefined:
            self._describe()

    def _describe(self) -> None:
        job = _state.running()
        size = _core.shmem_team_n_pes(self._handle)
        first, second = (
            _core.shmem_team_translate_pe(self._handle, pe, TEAM_WORLD._handle) for pe in (0, 1)
        )
        stride = second - first if size > 1 else 1
        self._pes = range(first, first + size * stride, stride)
        # Teams are evenly spaced, so a team that holds these three PEs holds all of this one.
        self._outline = tuple({*self._pes[:2], self._pes[-1]})
        self._job = job

    def _holds(self, other: Team) -> bool:
        return all(pe in self._pes for pe in other._outline)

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
        return Team(read_handle(place)) if any(place) else None

    def split_2d(self, width: int) -> tuple[Team, Team]:
        """This PE's row and column, with the PEs laid out in rows of `width`. Collective."""
        row, column = new_handle(), new_handle()
        check(
            _core.shmem_team_split_2d(live_team(self)._handle, c_int("width", width), row, column)
        )
        return Team(read_handle(row)), Team(read_handle(column))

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


TEAM_WORLD = Team(1, is_predefined=True)
TEAM_SHARED = Team(2, is_predefined=True)
TEAM_SELF = Team(3, is_predefined=True)
