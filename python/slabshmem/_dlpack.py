"""Takes another library's array through DLPack."""

import sys
from typing import Any

CPU = 1
_GPUS = {2, 10, 13}  # CUDA, ROCm, and CUDA's managed memory


def capsule_of(name: str, array: Any) -> object:
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"{name} must be an array, not {type(array).__name__}")
    torch = sys.modules.get("torch")
    try:
        # This skips two microseconds of Python in Tensor.__dlpack__.
        if torch and type(array) in (torch.Tensor, torch.nn.Parameter) and not array.is_conj():
            return torch.to_dlpack(array)
        # -1 asks for no ordering: each operation orders itself on its stream.
        return array.__dlpack__(stream=-1 if array.__dlpack_device__()[0] in _GPUS else None)
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"{name} cannot be shared: {error}") from error
