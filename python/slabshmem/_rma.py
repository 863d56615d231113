"""Puts, gets, and direct access to other PEs' copies."""

import math
import sys
from typing import Any

from . import _core, _state
from ._arrays import Array, layout_of
from ._autograd import note_write
from ._core import operand, try_copy
from ._dtypes import dtype_of_key
from ._errors import choose, require_match
from ._heaps import heap_holding
from ._ordering import stream_handle
from ._streams import library_of
from ._words import note_write_on, signal_word

_SIGNAL_OPS = {"set": 1, "add": 2}


def put(dest: Any, source: Any, pe: int, *, stream: Any = None) -> None:
    """Copies `source` into `pe`'s copy of `dest`. The data has arrived after a quiet or barrier."""
    if (operands := try_copy(dest, source, pe, True, stream)) is None:
        return
    there, here = operands
    require_match(there, here)
    handle = stream_handle(stream, there, here)
    note_write_on(pe, there)
    if handle is None:
        _core.shmem_putmem(there, here, here.nbytes, pe)
    else:
        _core.shmemx_putmem_on_stream(there, here, here.nbytes, pe, handle)


def get(dest: Any, source: Any, pe: int, *, stream: Any = None) -> None:
    """Copies `pe`'s copy of `source` into `dest`."""
    if (operands := try_copy(dest, source, pe, False, stream)) is None:
        return
    here, there = operands
    require_match(here, there)
    handle = stream_handle(stream, there, here)
    if here.is_tensor:
        note_write(dest)
    if handle is None:
        _core.shmem_getmem(here, there, here.nbytes, pe)
    else:
        _core.shmemx_getmem_on_stream(here, there, here.nbytes, pe, handle)


def put_signal(
    dest: Any,
    source: Any,
    signal: Any,
    value: int,
    op: str,
    pe: int,
    *,
    stream: Any = None,
) -> None:
    """A put, after which `pe`'s `signal` gets `value` by the `op` "set" or "add"."""
    there = operand("dest", dest, True, pe, stream)
    here = operand("source", source, False, (), stream)
    require_match(there, here)
    word = signal_word(signal, pe, stream)
    update = word.operand, word.bits_of(value), choose("op", op, _SIGNAL_OPS), pe
    handle = stream_handle(stream, there, here, word.operand)
    note_write_on(pe, there)
    note_write_on(pe, word.operand)
    if handle is None:
        _core.shmem_putmem_signal(there, here, here.nbytes, *update)
    else:
        _core.shmemx_putmem_signal_on_stream(there, here, here.nbytes, *update, handle)


def peer(array: Any, pe: int) -> Any:
    """A view of `pe`'s copy of the array, or None if loads and stores do not reach it.

    The view belongs to the same library as the array, and keeps the array's block alive.
    """
    own = operand("array", array, False, pe)
    heap = heap_holding(own.address, _state.running().heaps)
    if heap is None and own.nbytes:
        raise ValueError("array lies in no heap that this package has made")
    address = _core.shmem_ptr(own, pe) if own.nbytes else own.address
    if own.nbytes and not address:
        return None
    library = library_of(array)
    if library == "torch" and pe == _state.running().pe:
        return array.detach()  # so that autograd sees a write through it
    dtype = dtype_of_key(own.dtype)
    shape = tuple(getattr(array, "shape", [-1]))
    if math.prod(shape) * dtype.size != own.nbytes or min(shape, default=0) < 0:
        shape = (own.nbytes // dtype.size,)
    usage = _core.usage_at(own.address)
    # The collector cannot see what a view holds. If that were the array, which may hold the view in
    # an attribute, neither would ever go.
    owner = usage.new_owner() if usage else None
    theirs = Array(
        owner, address, layout_of(shape, dtype.name, heap.memory if heap else "host"), usage
    )
    if library == "numpy":
        return sys.modules[library].asarray(theirs)
    return sys.modules[library].from_dlpack(theirs) if library else theirs
