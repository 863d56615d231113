"""Turns the library's statuses and mismatched arguments into exceptions."""

import operator
from collections.abc import Mapping
from typing import SupportsIndex, TypeVar

from . import _core
from ._dtypes import dtype_of_key

_Value = TypeVar("_Value")

# SHMEMX_ERR_INVALID, _NO_MEMORY, _LOCK_LIMIT, _STRATEGY and _UNSUPPORTED.
_ERRORS = {1: ValueError, 2: MemoryError, 3: MemoryError, 6: ValueError, 7: NotImplementedError}


def check(status: int) -> None:
    if status:
        raise _ERRORS.get(status, RuntimeError)(_core.shmemi_failure_cause())


def choose(what: str, given: str, choices: Mapping[str, _Value]) -> _Value:
    if given not in choices:
        raise ValueError(f"{what} is {given!r}; it takes {', '.join(map(repr, choices))}")
    return choices[given]


def c_int(what: str, given: SupportsIndex) -> int:
    value = operator.index(given)
    if not -(2**31) <= value < 2**31:
        raise ValueError(f"{what} is {value}, which is out of range")
    return value


def require_match(
    dest: _core.Operand, source: _core.Operand, dest_parts: int = 1, source_parts: int = 1
) -> None:
    """Both have one dtype, and consist of the given numbers of equal parts."""
    if dest.dtype != source.dtype:
        names = dtype_of_key(dest.dtype).name, dtype_of_key(source.dtype).name
        raise TypeError(f"dest is of {names[0]}, and source of {names[1]}")
    if dest.nbytes * source_parts != source.nbytes * dest_parts:
        size = dtype_of_key(dest.dtype).size
        needed = source.nbytes // size * dest_parts / source_parts
        raise ValueError(
            f"dest has {dest.nbytes // size} elements, "
            f"and a source of {source.nbytes // size} needs {needed:.15g}"
        )
