"""Tells PyTorch's autograd that the library is about to write to a tensor."""

import contextlib
import functools
import sys
from typing import Any


def note_write(tensor: Any) -> None:
    """After this, a backward pass raises if it needs the tensor's old values or its history."""
    sys.modules["torch"].autograd.graph.increment_version(tensor)
    if tensor.requires_grad:
        cut_history(tensor)


def cut_history(tensor: Any) -> None:
    torch = sys.modules["torch"]
    if torch.is_grad_enabled():
        base = tensor if tensor._base is None else tensor._base
        if not base.is_leaf:
            # PyTorch refuses this for some views. It then also refuses to use them any further.
            with contextlib.suppress(RuntimeError):
                _overwritten(torch).apply(tensor)


@functools.cache
def _overwritten(torch: Any) -> Any:
    class OverwrittenBySlabshmem(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: Any, tensor: Any) -> Any:
            context.mark_dirty(tensor)
            return tensor

        @staticmethod
        def backward(context: Any, gradient: Any) -> Any:
            # Zeros come from a pass that uses only other parts of the tensor's base.
            if gradient.any():
                raise RuntimeError(
                    "slabshmem has overwritten a tensor that needs a gradient; "
                    "make the call in a torch.autograd.Function that defines one"
                )
            return gradient

    return OverwrittenBySlabshmem
