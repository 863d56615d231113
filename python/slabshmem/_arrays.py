"""Array: symmetric memory with a shape and a dtype, for other libraries to view."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

from . import _core
from ._blocks import Usage
from ._dlpack import CPU
from ._dtypes import DType, dtype_named
from ._streams import current_streams


class Layout(NamedTuple):
    """All that describes an array but its address. exporter.c reads the first four."""

    shape: tuple[int, ...]
    dtype_key: int
    buffer_format: str
    device: tuple[int, int]  # for DLPack
    dtype: DType
    memory: str
    nbytes: int


@functools.lru_cache(maxsize=1024, typed=True)
def layout_of(shape: tuple[int, ...], dtype: object, memory: str) -> Layout:
    # An empty array gets no MemoryError, but its strides must not overflow either.
    overflows = 0 in shape and math.prod(filter(None, shape)) >= 2**59
    if len(shape) > 64 or min(shape, default=0) < 0 or overflows:
        raise ValueError(f"{shape} is not a valid shape")
    element, on_gpu = dtype_named(dtype), memory in ("managed", "device")
    buffer_format = "" if memory == "device" else element.format
    nbytes = math.prod(shape) * element.size
    # PyTorch refuses DLPack's own device type for managed memory.
    device = (_core.GPU_DEVICE_TYPE, _core.shmemi_gpu_index()) if on_gpu else (CPU, 0)
    return Layout(shape, element.key, buffer_format, device, element, memory, nbytes)


class Array(_core.Exporter):
    """Contiguous memory in a heap. It has no arithmetic of its own.

    `numpy.asarray`, `torch.from_dlpack` and `cupy.from_dlpack` give views of it, with no copy.
    """

    __slots__ = ()
    _layout: Layout
    _usage: Usage | None

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout.shape

    @property
    def dtype(self) -> str:
        return self._layout.dtype.name

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self._layout.nbytes

    @property
    def memory(self) -> str:
        return self._layout.memory

    def __repr__(self) -> str:
        return f"slabshmem.Array(shape={self.shape}, dtype={self.dtype!r}, memory={self.memory!r})"

    def __reduce__(self) -> Any:
        raise TypeError("symmetric memory cannot be copied or pickled; copy a view of it instead")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        # NumPy comes here if it gets no buffer. Otherwise it would make an array of one object.
        if not self._layout.buffer_format:
            raise TypeError(f"NumPy cannot view {self!r}; use from_dlpack of PyTorch or CuPy")
        import numpy

        return numpy.array(memoryview(self), dtype=dtype, copy=bool(copy))

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._layout.device

    def _export(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """The cases of `__dlpack__` that exporter.c passes on."""
        device = self._layout.device
        if dl_device == (CPU, 0) and self.memory == "managed":
            device = dl_device
        if copy or dl_device not in (None, device):
            raise BufferError("a symmetric array is shared where it lies, and never copied")
        if (usage := self._usage) and device[0] != CPU and stream != -1:
            # The consumer passes only the handle of its current stream, or -1 for none.
            for each in current_streams().values():
                usage.note(each)
            if usage.ready:
                usage.hold_up(stream if stream and stream != 1 else 0)  # CUDA's default is 1.
        return self._capsule(max_version is not None and max_version[0] >= 1, *device)
