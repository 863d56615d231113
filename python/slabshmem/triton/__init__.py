"""Allocation and communication in Triton's kernels. See docs/stash.md.

A call is made once for the whole program, with scalars, unless it says otherwise. Sizes are bytes.
"""

from typing import Any, TypeVar

from .._errors import choose
from .._words import _COMPARISONS, SIGNAL_ADD, SIGNAL_SET
from ._link import install_hooks  # first, since it checks Triton's release

# isort: split
import triton.language as tl

from ._emit import as_seen_by_inductor, builtin, call_anywhere, call_for_each, call_once, constant

__all__ = [
    "barrier_all",
    "fence",
    "free",
    "get",
    "malloc",
    "malloc_each",
    "my_pe",
    "n_pes",
    "ptr",
    "put",
    "put_signal",
    "quiet",
    "requires",
    "signal_add",
    "slab_at",
    "slab_offset",
    "wait_until",
]
__module__ = as_seen_by_inductor("")
install_hooks()

_Kernel = TypeVar("_Kernel")
_BYTES = tl.pointer_type(tl.uint8)


def requires(kernel: _Kernel) -> _Kernel:
    """Decorates a kernel that makes these calls, or whose helpers do."""
    install_hooks()  # in case another package has replaced them
    return kernel


def _element_of(name: str, pointer: Any, *allowed: str) -> str:
    dtype = getattr(pointer, "dtype", None)
    if dtype is None or not dtype.is_ptr() or dtype.element_ty.name not in allowed:
        raise TypeError(f"{name} must point to {' or '.join(allowed)}")
    return str(dtype.element_ty.name)


@builtin
def malloc(slab: Any, size: Any, _semantic: Any = None) -> Any:
    """A pointer to uint8, which is 0 if the size is, or if there is no room."""
    block = _semantic.cast(call_once(_semantic, "malloc", slab=slab, size=size), _BYTES)
    return _semantic.multiple_of(block, [16])


@builtin
def malloc_each(slab: Any, sizes: Any, _semantic: Any = None) -> Any:
    """A block for each element of a tensor of sizes."""
    return _semantic.cast(call_for_each(_semantic, "malloc", slab, sizes), _BYTES)


@builtin
def free(slab: Any, block: Any, _semantic: Any = None) -> None:
    """Frees a block, or each of a tensor of blocks. It passes over 0."""
    call_for_each(_semantic, "free", slab, block)


@builtin
def slab_offset(slab: Any, block: Any, _semantic: Any = None) -> Any:
    """The same place in every PE's slab, as int64, or -1 for 0. It takes tensors too."""
    return call_anywhere(_semantic, "slab_offset", slab=slab, block=block)


@builtin
def slab_at(slab: Any, offset: Any, _semantic: Any = None) -> Any:
    """The pointer to uint8 with this offset. It takes tensors too."""
    return _semantic.cast(call_anywhere(_semantic, "slab_at", slab=slab, offset=offset), _BYTES)


@builtin
def my_pe(_semantic: Any = None) -> Any:
    return _semantic.cast(call_once(_semantic, "my_pe"), tl.int32)


@builtin
def n_pes(_semantic: Any = None) -> Any:
    return _semantic.cast(call_once(_semantic, "n_pes"), tl.int32)


@builtin
def ptr(pointer: Any, pe: Any, _semantic: Any = None) -> Any:
    """The PE's copy, or 0 if loads and stores do not reach it. It takes tensors too."""
    return _semantic.cast(call_anywhere(_semantic, "ptr", pointer=pointer, pe=pe), pointer.dtype)


@builtin
def put(dest: Any, source: Any, size: Any, pe: Any, _semantic: Any = None) -> None:
    call_once(_semantic, "put", dest=dest, source=source, size=size, pe=pe)


@builtin
def get(dest: Any, source: Any, size: Any, pe: Any, _semantic: Any = None) -> None:
    call_once(_semantic, "get", dest=dest, source=source, size=size, pe=pe)


@builtin
def put_signal(
    dest: Any,
    source: Any,
    size: Any,
    signal: Any,
    value: Any,
    op: Any,
    pe: Any,
    _semantic: Any = None,
) -> None:
    """op is "set" or "add"."""
    _element_of("signal", signal, "int64", "uint64")
    adds = choose("op", constant(op), {SIGNAL_SET: 0, SIGNAL_ADD: 1})
    copy = {"dest": dest, "source": source, "size": size}
    call_once(_semantic, "put_signal", **copy, signal=signal, value=value, adds=adds, pe=pe)


@builtin
def signal_add(signal: Any, value: Any, pe: Any, _semantic: Any = None) -> None:
    _element_of("signal", signal, "int64", "uint64")
    call_once(_semantic, "signal_add", signal=signal, value=value, pe=pe)


@builtin
def wait_until(element: Any, cmp: Any, value: Any, _semantic: Any = None) -> None:
    """cmp is "==", "!=", "<", "<=", ">" or ">="."""
    kind = _element_of("element", element, "int32", "uint32", "int64", "uint64")
    code = choose("cmp", constant(cmp), _COMPARISONS)
    call_once(_semantic, f"wait_until_{kind}", element=element, cmp=code, value=value)


@builtin
def fence(_semantic: Any = None) -> None:
    call_once(_semantic, "fence")


@builtin
def quiet(_semantic: Any = None) -> None:
    call_once(_semantic, "quiet")


@builtin
def barrier_all(_semantic: Any = None) -> None:
    """One program on each PE calls it."""
    call_once(_semantic, "barrier_all")
