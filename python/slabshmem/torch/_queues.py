"""Where a group's collectives run, in the order of their calls: on the host, or on a stream."""

import collections
import contextlib
import queue
import threading
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from .. import _failures
from .._teams import Team
from ._staging import ON_HOST
from ._tasks import Task
from ._work import HostWork, StreamWork


@contextlib.contextmanager
def waits_of_at_most(seconds: float) -> Iterator[None]:
    _failures.set_timeout(seconds)
    try:
        yield
    finally:
        _failures.set_timeout(0)


class _QueuedWork(HostWork):
    def __init__(self, owner: "HostQueue", outputs: list[Tensor]) -> None:
        super().__init__(outputs)
        self._owner = owner

    def wait_for_end(self) -> None:
        self._owner.run_through(self)
        self.ends_within(0)


class HostQueue:
    """A synchronous call runs on its caller's thread, and others on a thread of the queue."""

    def __init__(self, team: Team) -> None:
        self._team = team._handle
        # Each entry holds its inputs, to keep them alive.
        self._pending: collections.deque[tuple[Task, float, HostWork, Any]] = collections.deque()
        self._turn = threading.Lock()
        self._calls: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None

    def _carry_out(self, task: Task, timeout: float) -> None:
        _failures.set_timeout(timeout)
        try:
            task(self._team, ON_HOST)
        except _failures.JobError:
            raise
        except BaseException as error:
            # This rank has left a collective halfway, and the others would wait for it.
            _failures.abort(f"{type(error).__name__}: {error}")
            raise
        finally:
            _failures.set_timeout(0)

    def _run_first(self) -> None:
        task, timeout, work, _ = self._pending[0]
        try:
            self._carry_out(task, timeout)
            work.finish()
        except BaseException as error:
            work.finish(error)
            if not isinstance(error, Exception):
                raise
        finally:
            self._pending.popleft()

    def run_through(self, work: HostWork) -> None:
        """A thread that would wait does the work itself, if the queue's has not woken yet."""
        if self._turn.acquire(blocking=False):
            try:
                while not work.is_completed():
                    self._run_first()
            finally:
                self._turn.release()

    def run(self, task: Task, timeout: float) -> None:
        with self._turn:
            while self._pending:
                self._run_first()
            self._carry_out(task, timeout)

    def _serve(self) -> None:
        while self._calls.get():
            with self._turn:
                if self._pending:
                    self._run_first()

    def start(self, task: Task, timeout: float, outputs: list[Tensor], inputs: Any) -> HostWork:
        work = _QueuedWork(self, outputs)
        self._pending.append((task, timeout, work, inputs))
        if not self._thread:
            self._thread = threading.Thread(target=self._serve, name="slabshmem group", daemon=True)
            self._thread.start()
        self._calls.put(True)
        return work

    def close(self, seconds: float | None = None) -> bool:
        """Returns whether what was under way has ended in time."""
        if self._thread:
            self._calls.put(False)
            self._thread.join(seconds)
        return not (self._thread and self._thread.is_alive())


class StreamQueue:
    """A synchronous call goes on the current stream, and others on a stream of the queue. The
    library keeps a team's calls in order across streams."""

    def __init__(self, team: Team, device: int) -> None:
        self._team, self._device = team._handle, device
        self.stream: Any = None

    def run(self, task: Task) -> None:
        task(self._team, torch._C._cuda_getCurrentRawStream(self._device))

    def start(self, task: Task, outputs: list[Tensor], inputs: list[Tensor]) -> StreamWork:
        # The methods of torch.Stream are in C, and several times as fast as torch.cuda.Stream's.
        if self.stream is None:
            self.stream = torch.Stream(torch.device("cuda", self._device), priority=-1)
        self.stream.wait_stream(torch._C._accelerator_getStream(self._device))
        with self.stream:
            self.run(task)
        return StreamWork(outputs, inputs, self.stream)
