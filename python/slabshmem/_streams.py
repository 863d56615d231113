"""The streams of PyTorch and CuPy behind one interface. Neither library is ever imported here."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NamedTuple


class Event(NamedTuple):
    """A point in a stream's work."""

    is_reached: Callable[[], bool]
    wait: Callable[[], None]
    handle: int = 0
    native: Any = None


class Stream:
    """Keeps the other library's stream alive. Two are equal if they stand for the same stream."""

    def __init__(self, native: Any) -> None:
        self._native = native
        self._mark: Event | None = None
        self._is_torch = hasattr(native, "cuda_stream")
        if not self._is_torch and not (hasattr(native, "ptr") and hasattr(native, "record")):
            raise TypeError(
                f"stream must be a stream of PyTorch or CuPy, not {type(native).__name__}; "
                "their ExternalStream wraps any other"
            )
        self.handle: int = native.cuda_stream if self._is_torch else native.ptr

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and self.handle == other.handle

    def __hash__(self) -> int:
        return self.handle

    def record(self) -> Event:
        if self._is_torch:
            event = self._native.record_event()
            return Event(event.query, event.synchronize, event.cuda_event, event)
        event = self._native.record()
        return Event(lambda: bool(event.done), event.synchronize, event.ptr, event)

    def mark(self) -> Event:
        """Quicker than `record`, but the event moves on with the next mark."""
        if self._mark is None:
            self._mark = self.record()
        else:
            self._mark.native.record(self._native)
        return self._mark

    def is_capturing(self) -> bool:
        if not self._is_torch:
            return self.handle != 0 and bool(self._native.is_capturing())
        cuda = sys.modules["torch"].cuda
        with cuda.stream(self._native):
            return bool(cuda.is_current_stream_capturing())

    def synchronize(self) -> None:
        if self.is_capturing():
            raise ValueError("this call runs on the host, so it cannot be captured in a graph")
        self._native.synchronize()


# By device and handle. PyTorch takes microseconds to make the object for a stream.
_torch_streams: dict[tuple[int, int], Stream] = {}
_last_of_cupy: Stream | None = None


def current_streams() -> dict[str, Stream]:
    """The current stream of each library that the program uses the GPU through, PyTorch first."""
    global _last_of_cupy
    streams = {}
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        device = torch._C._cuda_getDevice()
        key = device, torch._C._cuda_getCurrentRawStream(device)
        if key not in _torch_streams:
            _torch_streams[key] = Stream(torch.cuda.current_stream())
        streams["torch"] = _torch_streams[key]
    if cupy := sys.modules.get("cupy"):
        native = cupy.cuda.get_current_stream()
        if (stream := _last_of_cupy) is None or stream._native is not native:
            stream = _last_of_cupy = Stream(native)
        streams["cupy"] = stream
    return streams


def library_of(array: object) -> str | None:
    """Which of numpy, torch and cupy the array belongs to."""
    for name, class_name in ("numpy", "ndarray"), ("torch", "Tensor"), ("cupy", "ndarray"):
        if (module := sys.modules.get(name)) and isinstance(array, getattr(module, class_name)):
            return name
    return None
