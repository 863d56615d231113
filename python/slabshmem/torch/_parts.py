"""Runs of a tensor's elements, in their logical order, whatever the tensor's layout."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

_PLAIN_CLASSES = (Tensor, torch.nn.Parameter)


def checked(tensor: Tensor) -> Tensor:
    """The tensor that holds the argument's values, or a TypeError."""
    if type(tensor) not in _PLAIN_CLASSES:
        if hasattr(tensor, "trigger_wait"):  # the result of a functional collective
            return checked(tensor.trigger_wait())
        if type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__:
            raise TypeError(
                f"slabshmem cannot communicate a {type(tensor).__name__}; "
                "pass the plain tensor, such as to_local()"
            )
    if tensor.layout is not torch.strided:
        raise TypeError(f"slabshmem takes a tensor of {tensor.layout} only in all_reduce")
    if span := tensor.numel():
        if not tensor.is_contiguous():
            steps = zip(tensor.shape, tensor.stride(), strict=True)
            span = 1 + sum((length - 1) * stride for length, stride in steps)
        storage, end = tensor.untyped_storage(), tensor.storage_offset() + span
        if not storage.data_ptr() or storage.nbytes() < end * tensor.itemsize:
            raise TypeError(
                "slabshmem cannot communicate a tensor whose storage is missing, freed or too small"
            )
    return tensor


def is_flat(tensor: Tensor) -> bool:
    """Whether its bytes, as they lie, are its values."""
    return tensor.is_contiguous() and not tensor.is_neg() and not tensor.is_conj()


def _views(tensor: Tensor, start: int, stop: int) -> Iterator[Tensor]:
    """At most two for each dimension, which together are these elements."""
    if start >= stop:
        return
    if tensor.is_contiguous() or tensor.dim() == 1:
        yield tensor.view(-1)[start:stop]
        return
    row = tensor[0].numel()
    first, last = -(-start // row), stop // row  # the whole rows
    if first > last:
        yield from _views(tensor[last], start % row, stop % row)
        return
    if start % row:
        yield from _views(tensor[first - 1], start % row, row)
    yield tensor[first:last]
    if stop % row:
        yield from _views(tensor[last], 0, stop % row)


class Part(NamedTuple):
    tensor: Tensor
    first: int
    length: int

    def _pairs(self, start: int, flat: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Views of the tensor and of `flat`, as far as both reach. A write through `data` is hidden
        from autograd, as those of other backends are."""
        stop = min(start + len(flat), self.length)
        at = 0
        for view in _views(self.tensor.data, self.first + start, self.first + stop):
            yield view, flat[at : at + view.numel()].view(view.shape)
            at += view.numel()

    def read(self, start: int, into: Tensor) -> None:
        with torch.inference_mode():
            for own, other in self._pairs(start, into):
                other.copy_(own)

    def write(self, start: int, values: Tensor) -> None:
        with torch.inference_mode():
            for own, other in self._pairs(start, values):
                own.copy_(other)


def whole(tensor: Tensor) -> Part:
    return Part(checked(tensor), 0, tensor.numel())


def split(tensor: Tensor, lengths: list[int]) -> list[Part]:
    parts, first = [], 0
    for length in lengths:
        parts.append(Part(tensor, first, length))
        first += length
    return parts
