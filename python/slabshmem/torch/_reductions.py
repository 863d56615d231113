"""How each of PyTorch's reductions of each dtype becomes one of the library's."""

import functools
from typing import Any, NamedTuple

import torch
from torch.distributed import ReduceOp

from .._collectives import _reducer_of
from .._dtypes import dtype_named

_NAMES = {
    "SUM": "sum",
    "AVG": "avg",
    "PRODUCT": "prod",
    "MIN": "min",
    "MAX": "max",
    "BAND": "and",
    "BOR": "or",
    "BXOR": "xor",
}
# A ReduceOp has the hash of its constant, which is several times as quick to get as that.
_NAMES_BY_HASH = {hash(getattr(ReduceOp, theirs)): ours for theirs, ours in _NAMES.items()}


class Handling(NamedTuple):
    """What a collective does with its elements, beyond moving them."""

    detail: int  # the root, or the three bytes of a shmemi_reducer_t
    dtype: Any = None  # of the library's call, if the tensors must be converted or scaled
    factor: Any = None  # of each rank's values
    divides: bool = False  # the sum by the number of ranks, towards zero


MOVE = Handling(0)


@functools.cache
def _named(op: str, dtype: torch.dtype) -> Handling:
    """The library lacks some that NCCL has."""
    if dtype == torch.bool:
        op = {"sum": "or", "prod": "and"}.get(op, op)
    elif dtype.itemsize == 1 and dtype.is_floating_point:
        return _named(op, torch.float32)._replace(dtype=torch.float32)
    elif op == "avg" and not (dtype.is_floating_point or dtype.is_complex or dtype == torch.uint64):
        return _named("sum", torch.int64)._replace(dtype=torch.int64, divides=True)
    return Handling(_reducer_of(dtype_named(dtype).key, op))


def reduction(op: Any, dtype: torch.dtype) -> Handling:
    """`op` is a ReduceOp, or one of its constants."""
    if name := _NAMES_BY_HASH.get(hash(op)):
        return _named(name, dtype)
    kind = getattr(op, "op", op)
    if kind != ReduceOp.PREMUL_SUM or not dtype.is_floating_point:
        raise TypeError(f"slabshmem has no {kind} of {dtype}")
    plain = _named("sum", dtype)
    return Handling(plain.detail, plain.dtype or dtype, factor=op.__getstate__()[1])
