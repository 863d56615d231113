"""The C calls behind a stash: those of python/kernels/stash.cu, and the library's on its slab."""

import ctypes
import functools
import types
from ctypes import POINTER, c_bool, c_char_p, c_int, c_uint64, c_void_p
from pathlib import Path

from .. import _core


class Slab(ctypes.Structure):
    _fields_ = (("words", c_uint64 * (_core.SLAB_BYTES // 8)),)


class State(ctypes.Structure):
    _fields_ = (
        ("slab", Slab),
        ("top", c_void_p),
        ("overflowed", c_void_p),
        ("overflowed_on_host", c_void_p),
        ("compute_units", c_uint64),
        ("starts_early", c_bool),
    )


# A result, and then the arguments. An address, a size and a stream are each a word.
_WORD = c_void_p
_SIGNATURES = {
    "shmemi_private_slab_open": (c_int, c_char_p, _WORD, POINTER(Slab)),
    "shmemi_private_slab_close": (None, Slab),
    "shmemx_slab_reserve": (c_int, Slab, _WORD),
    "shmemx_slab_trim": (c_uint64, Slab, _WORD),
    "shmemx_slab_reset": (None, Slab),
    "shmemx_slab_stat": (c_uint64, Slab, c_int),
    "stash_error_text": (c_char_p, c_int),
    "stash_prepare": (c_int, _WORD),
    "stash_table_size": (c_uint64, _WORD),
    "stash_stack_size": (c_uint64, _WORD),
    "stash_empty_stack": (c_int, _WORD),
    "stash_stack_height": (c_int, _WORD, POINTER(c_int)),
    "stash_new_tables": (c_int, _WORD, POINTER(c_uint64)),
    "stash_clear_tables": (c_int, _WORD, _WORD),
    "stash_free_tables": (c_int, _WORD),
    "stash_is_captured": (c_bool, _WORD),
    "stash_follow": (c_int, _WORD, _WORD),
    "stash_save": (c_int, *[_WORD] * 9),
    "stash_restore": (c_int, *[_WORD] * 4, c_bool, c_bool, _WORD),
}


@functools.cache
def calls() -> types.SimpleNamespace:
    path = Path(_core.__file__).with_name("libstash.so")
    if not path.exists():
        raise RuntimeError("a stash needs a GPU, and this slabshmem was built for none")
    kernels, library = ctypes.CDLL(str(path)), ctypes.CDLL(_core.__file__)
    found = types.SimpleNamespace()
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(kernels if name.startswith("stash") else library, name)
        function.restype, function.argtypes = result, arguments
        setattr(found, name, function)
    return found


def check_gpu(error: int) -> None:
    out_of_memory = 2  # in CUDA and HIP
    if error:
        kind = MemoryError if error == out_of_memory else RuntimeError
        raise kind(
            f"the stash's call of the GPU failed: {calls().stash_error_text(error).decode()}"
        )
