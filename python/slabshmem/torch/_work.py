"""The handles that asynchronous operations return."""

import threading
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from .. import _failures

_future_lock = threading.Lock()


def _seconds(timeout: timedelta | None) -> float:
    """0 stands for none, as in PyTorch."""
    return max(timeout.total_seconds(), 0) if timeout else 0


def _timed_out(seconds: float) -> Exception:
    return RuntimeError(f"slabshmem: the wait has timed out after {seconds:g} s")


class Work(dist.Work):  # type: ignore[misc]
    """What all kinds share. PyTorch's C++ side calls only `wait` and `get_future`."""

    error: BaseException | None = None

    def __init__(self, outputs: list[Tensor]) -> None:
        dist.Work.__init__(self)
        self.outputs = outputs

    def result(self) -> list[Tensor]:
        return self.outputs

    def exception(self) -> BaseException | None:
        return self.error

    def is_success(self) -> bool:
        return self.error is None

    def synchronize(self) -> None:
        self.wait()

    block_current_stream = synchronize


def _new_future(outputs: list[Tensor]) -> Any:
    return torch.futures.Future(devices=list({each.device for each in outputs if each.is_cuda}))


class HostWork(Work):
    """An operation that some thread of the host carries out, and then calls `finish`."""

    def __init__(self, outputs: list[Tensor]) -> None:
        super().__init__(outputs)
        self._is_done = False
        self._running = threading.Lock()  # an Event takes several times as long to make
        self._running.acquire()
        self._future: Any = None
        self._notify: Callable[[], None] | None = None

    def finish(self, error: BaseException | None = None) -> None:
        with _future_lock:
            self.error, self._is_done = error, True
            notify, self._notify = self._notify, None
        self._running.release()
        if notify:
            # The future's callbacks may wait for later operations, which need this thread.
            threading.Thread(target=notify, name="slabshmem future", daemon=True).start()

    def is_completed(self) -> bool:
        return self._is_done

    def ends_within(self, seconds: float) -> bool:
        if not self._is_done and self._running.acquire(timeout=seconds or -1):
            self._running.release()
        return self._is_done

    def wait_for_end(self) -> None:
        """With the group's timeout."""
        self.ends_within(0)

    def wait(self, timeout: timedelta | None = None) -> bool:
        if not (seconds := _seconds(timeout)):
            self.wait_for_end()
        elif not self.ends_within(seconds):
            raise _timed_out(seconds)
        if self.error:
            raise self.error
        return True

    def get_future(self) -> Any:
        with _future_lock:
            if self._future is None:
                # C++ sees an error only if a callback raises it, and not one from set_exception.
                ended, outputs = _new_future(self.outputs), self.outputs
                errors: list[BaseException | None] = []  # so that the future need not hold this

                def outcome(_: Any) -> list[Tensor]:
                    if errors[0]:
                        raise errors[0]
                    return outputs

                def notify() -> None:
                    errors.append(self.error)
                    ended.set_result(outputs)

                self._future = ended.then(outcome)
                if self._is_done:
                    notify()
                else:
                    self._notify = notify
        return self._future


class StreamWork(Work):
    """An operation on its group's stream. It keeps the tensors' memory from being reused."""

    def __init__(self, outputs: list[Tensor], inputs: list[Tensor], stream: Any) -> None:
        super().__init__(outputs)
        self._unawaited = outputs + inputs
        self._stream = stream
        self._event = stream.record_event()

    def __del__(self) -> None:
        for tensor in self._unawaited:
            # On a lazily negated or conjugated tensor PyTorch would read it and write it back.
            plain = tensor._neg_view() if tensor.is_neg() else tensor
            (plain.conj() if plain.is_conj() else plain).record_stream(self._stream)

    def is_completed(self) -> bool:
        is_done: bool = self._event.query()
        try:
            _failures.check()
        except _failures.JobError as error:
            self.error, is_done = error, True
        return is_done

    def wait(self, timeout: timedelta | None = None) -> bool:
        """Makes the current stream wait. With a timeout, the host waits too."""
        if seconds := _seconds(timeout):
            start = time.monotonic()
            while not self.is_completed():
                if (waited := time.monotonic() - start) > seconds:
                    raise _timed_out(seconds)
                time.sleep(min(waited / 16, 0.01))
        _failures.check()
        self._event.wait(torch._C._accelerator_getStream(self._stream.device_index))
        self._unawaited = []
        return True

    def get_future(self) -> Any:
        future = _new_future(self.outputs)
        with self._stream:
            future.set_result(self.outputs)
        return future


class JointWork(Work):
    """The operations of a coalescing block."""

    def __init__(self, works: list[Work]) -> None:
        super().__init__([tensor for work in works for tensor in work.outputs])
        self._works = works

    def is_completed(self) -> bool:
        return all(work.is_completed() for work in self._works)

    def wait(self, timeout: timedelta | None = None) -> bool:
        return all(work.wait(timeout) for work in self._works)

    def get_future(self) -> Any:
        futures = torch.futures.collect_all([work.get_future() for work in self._works])
        return futures.then(lambda each: [t for future in each.value() for t in future.wait()])
