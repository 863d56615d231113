"""What the package knows about the running job."""

from __future__ import annotations

import dataclasses
import os
from typing import TYPE_CHECKING

from . import _core

if TYPE_CHECKING:
    from ._heaps import Heap
    from ._streams import Stream
    from ._teams import Team


@dataclasses.dataclass(eq=False)
class Job:
    pe: int
    npes: int
    spans_nodes: bool
    depth: int = 1  # of nested calls of init
    # Each is replaced whole, so that other threads can read it with no lock.
    heaps: tuple[Heap, ...] = ()
    gpu_heaps: tuple[Heap, ...] = ()  # those that streams can reach
    stream_teams: set[Team] = dataclasses.field(default_factory=set)  # known to lie within those
    waiting_streams: set[Stream] = dataclasses.field(default_factory=set)  # perhaps in wait_until
    # The heaps behind zeros and empty, by their memory argument.
    implicit_heaps: dict[str | None, Heap] = dataclasses.field(default_factory=dict)


job: Job | None = None
is_child_of_pe = False


def running() -> Job:
    if job is None:
        raise RuntimeError(_core.NOT_RUNNING)
    return job


def set_job(new: Job | None) -> None:
    global job
    job = new
    _core.set_job(*((new.pe, new.npes, new.spans_nodes) if new else (0, 0, False)), new)
    _core.remove_spans(0, 2**64 - 1)


def _leave_job_to_parent() -> None:
    global is_child_of_pe
    is_child_of_pe |= job is not None
    set_job(None)


os.register_at_fork(after_in_child=_leave_job_to_parent)
