"""Arrays that offer nothing but DLPack."""

import ctypes
import types
from typing import Any

import numpy
import pytest

import slabshmem as shmem
from slabshmem import _state

CPU, CUDA, ROCM = 1, 2, 10


class Producer:
    """Hands over host memory, whichever device it claims."""

    def __init__(self, device: int = CPU, takes_streams: bool = True) -> None:
        self.values = numpy.arange(4.0)
        self.device = device
        self.takes_streams = takes_streams
        self.streams: list[int | None] = []

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device, 0

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any:
        self.streams.append(stream)
        if stream is not None and not self.takes_streams:
            raise ValueError("no streams")
        return self.values.__dlpack__(**options)


class OldProducer(Producer):
    def __dlpack__(self, stream: int | None = None) -> Any:  # type: ignore[override]
        return self.values.__dlpack__()


def arrives(source: Producer, stream: Any = None) -> bool:
    dest = numpy.asarray(shmem.zeros(4))
    shmem.put(dest, source, shmem.my_pe(), stream=stream)
    shmem.quiet()
    return list(dest) == [0, 1, 2, 3]


@pytest.mark.parametrize("kind", [Producer, OldProducer])
def test_either_version_is_a_source_and_a_destination(kind: type[Producer]) -> None:
    array = kind()
    assert arrives(array)
    shmem.get(array, shmem.zeros(4), 0)
    assert not array.values.any()


def test_a_read_only_array_is_only_a_source() -> None:
    array = Producer()
    array.values.flags.writeable = False
    assert arrives(array)
    with pytest.raises(ValueError, match="dest is read-only"):
        shmem.get(array, shmem.zeros(4), 0)


@pytest.mark.parametrize(
    ("device", "handle", "takes_streams", "expected"),
    [
        (CUDA, None, False, [None]),
        (CUDA, 64, True, [64]),
        (CUDA, 64, False, [64, None]),
        (CUDA, 0, True, [1]),
        (ROCM, 0, True, [0]),
        (CPU, 64, True, [None]),
    ],
)
def test_a_gpu_producer_is_told_the_operations_stream(
    device: int,
    handle: int | None,
    takes_streams: bool,
    expected: list[int | None],
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    monkeypatch.setattr(_state.running(), "gpu_heaps", ())  # so that no GPU gets the made-up stream
    stream = types.SimpleNamespace(
        ptr=handle, record=None, is_capturing=lambda: False, synchronize=lambda: None
    )
    array = Producer(device, takes_streams)
    assert arrives(array, None if handle is None else stream)
    assert array.streams == expected


# Offsets in DLManagedTensorVersioned.
MAJOR, FLAGS, DATA, NDIM = 0, 24, 32, 48


@pytest.mark.parametrize(
    ("offset", "value", "error", "message"),
    [
        (MAJOR, ctypes.c_uint32(2), TypeError, "DLPack 0 or 1"),
        (FLAGS, ctypes.c_uint64(2), ValueError, "only a copy"),
        (DATA, ctypes.c_uint64(0), TypeError, "no memory"),
        (NDIM, ctypes.c_int32(-1), ValueError, "invalid shape"),
    ],
)
def test_an_unfit_capsule_is_no_destination(
    offset: int, value: Any, error: type[Exception], message: str
) -> None:
    capsule = numpy.ones(4).__dlpack__(max_version=(1, 0))
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    ctypes.memmove(address + offset, ctypes.byref(value), ctypes.sizeof(value))
    array = types.SimpleNamespace(
        __dlpack__=lambda **_: capsule, __dlpack_device__=lambda: (CPU, 0)
    )
    with pytest.raises(error, match=message):
        shmem.get(array, shmem.zeros(4), 0)
