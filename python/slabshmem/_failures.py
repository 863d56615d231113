"""Lets the process outlive its job: what would end the job raises JobError instead."""

import contextlib
import functools

from . import _core
from ._teams import Team, live_team

JobError = _core.JobError


def survive() -> None:
    """Every PE calls this once. A job that has started through MPI is still ended by its launcher.

    After a failure, calls in progress and later ones raise, and collectives and waits on streams
    return with no result. Memory stays mapped, and the process can start no other job.
    """
    _core.survive_failures()


check = _core.check_job


@functools.lru_cache
def _nanoseconds(seconds: float) -> int:
    return min(max(round(seconds * 1e9), 0), 2**63)


def set_timeout(seconds: float) -> None:
    """Limits each later wait of this thread. 0 means no limit."""
    _core.shmemi_set_timeout(_nanoseconds(seconds))


def set_stream_timeout(team: Team, seconds: float) -> None:
    """Limits each wait of the team's collectives on streams."""
    _core.shmemi_set_stream_timeout(live_team(team)._handle, _nanoseconds(seconds))


def abort(cause: str) -> None:
    """Fails the job on all PEs, unless it has failed already."""
    with contextlib.suppress(JobError):
        _core.shmemi_fail(b"abort", cause.encode())
