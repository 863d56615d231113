"""Kernels that are compiled at run time, and include <shmemx_device.h>."""

from pathlib import Path
from typing import Any

from . import _core, _state
from ._errors import check

# The library writes to a registered module, so it must stay loaded.
_registered: dict[int, object] = {}


def get_include() -> str:
    """The folder that holds the headers, for a compiler's -I."""
    return str(Path(__file__).with_name("include"))


def _module_of(given: Any) -> Any:
    module = getattr(getattr(given, "kernel", given), "module", given)
    if not hasattr(module, "get_global_var"):
        raise TypeError(f"this takes a RawKernel or RawModule of CuPy, not {type(given).__name__}")
    return module


def module_register(module: Any) -> None:
    """Gives the job to a RawKernel or RawModule of CuPy, before any launch. Not collective."""
    _state.running()
    own = _module_of(module)
    check(_core.shmemx_module_register(own.ptr))
    _registered[own.ptr] = own


def module_unregister(module: Any) -> None:
    own = _module_of(module)
    check(_core.shmemx_module_unregister(own.ptr))
    del _registered[own.ptr]
