"""Array: symmetric memory with a shape and a dtype, for other libraries to view."""

from __future__ import annotations

import math
from typing import Any

from . import _core
from ._blocks import Usage
from ._dlpack import CPU
from ._dtypes import DType
from ._streams import current_streams


class Array(_core.Exporter):
    """Contiguous memory in a heap. It has no arithmetic of its own.

    `numpy.asarray`, `torch.from_dlpack` and `cupy.from_dlpack` give views of it, with no copy.
    """

    __slots__ = ("_address", "_dtype", "_gpu", "_memory", "_shape", "_usage")

    def __init__(
        self,
        owner: object,
        address: int,
        shape: tuple[int, ...],
        dtype: DType,
        memory: str,
        usage: Usage | None = None,
    ) -> None:
        on_gpu = memory in ("managed", "device")
        buffer_format = "" if memory == "device" else dtype.format
        super().__init__(owner, address, shape, dtype.key, buffer_format, on_gpu)
        self._address = address
        self._shape = shape
        self._dtype = dtype
        self._memory = memory
        self._usage = usage
        self._gpu = _core.shmemi_gpu_index() if on_gpu else None

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> str:
        return self._dtype.name

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.size

    @property
    def memory(self) -> str:
        return self._memory

    @property
    def address(self) -> int:
        return self._address

    def __repr__(self) -> str:
        return f"slabshmem.Array(shape={self.shape}, dtype={self.dtype!r}, memory={self.memory!r})"

    def __reduce__(self) -> Any:
        raise TypeError("symmetric memory cannot be copied or pickled; copy a view of it instead")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        # NumPy comes here if it gets no buffer. Otherwise it would make an array of one object.
        if self.memory == "device" or not self._dtype.format:
            raise TypeError(f"NumPy cannot view {self!r}; use from_dlpack of PyTorch or CuPy")
        import numpy

        return numpy.array(memoryview(self), dtype=dtype, copy=bool(copy))

    def __dlpack_device__(self) -> tuple[int, int]:
        # PyTorch refuses DLPack's own device type for managed memory.
        return (CPU, 0) if self._gpu is None else (_core.GPU_DEVICE_TYPE, self._gpu)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        device = self.__dlpack_device__()
        if dl_device == (CPU, 0) and self.memory == "managed":
            device = dl_device
        if copy or dl_device not in (None, device):
            raise BufferError("a symmetric array is shared where it lies, and never copied")
        # The consumer passes only the handle of its current stream, or -1 for none.
        if self._usage and device[0] != CPU and stream != -1:
            for each in current_streams().values():
                self._usage.note(each)
            if self._usage.ready:
                self._usage.hold_up(stream if stream and stream != 1 else 0)  # CUDA's default is 1.
        return self._capsule(max_version is not None and max_version[0] >= 1, *device)
