"""Takes another library's array through DLPack."""

import contextlib
import sys
from typing import Any

from ._streams import Stream, current_streams, library_of

CPU = 1
_ROCM = 10
_GPUS = {2, _ROCM, 13}  # with CUDA, and CUDA's managed memory


def capsule_of(name: str, array: Any, is_written: bool, stream: Any) -> object:
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"{name} must be an array, not {type(array).__name__}")
    library = library_of(array)
    if library == "torch" and _computes_its_values(type(array)):
        raise TypeError(
            f"{name} cannot be shared: a {type(array).__name__} need not hold its own values; "
            "pass the plain tensor that does"
        )
    # JAX uses the old DLPack, which cannot say so.
    if is_written and (jax := sys.modules.get("jax")) and isinstance(array, jax.Array):
        raise ValueError(f"{name} is read-only")
    try:
        device = array.__dlpack_device__()[0]
        if device not in _GPUS:
            return _export(array, None)
        if library:
            return _export(array, -1)  # no ordering, since the operation goes on its stream
        return _export_from_gpu(array, device, stream)
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"{name} cannot be shared: {error}") from error


def _computes_its_values(subclass: Any) -> bool:
    return subclass.__torch_dispatch__ is not sys.modules["torch"].Tensor.__torch_dispatch__


def _export(array: Any, stream: int | None) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 1))
    except TypeError:  # from before DLPack 1.0
        return array.__dlpack__() if stream is None else array.__dlpack__(stream=stream)


def stream_for_foreign(given: Any) -> Stream | None:
    """The stream of an operation on a GPU array whose own stream is unknown, such as JAX's.

    With None it runs on the host, since that library may reuse the memory once the call returns.
    """
    if given is not None:
        return Stream(given)
    return next((each for each in current_streams().values() if each.is_capturing()), None)


def _export_from_gpu(array: Any, device: int, given: Any) -> object:
    from . import _core  # which imports this module

    if stream := stream_for_foreign(given):
        # A producer need take no stream but None, and the standard names no error for that.
        with contextlib.suppress(Exception):
            return _export(array, stream.handle or int(device != _ROCM))  # CUDA's default is 1.
    capsule = _export(array, None)  # which orders the default stream after the producer
    if _core.shmemi_gpu_index() >= 0 and _core.shmemi_finish_default_stream():
        raise RuntimeError(_core.shmemi_failure_cause())
    return capsule
