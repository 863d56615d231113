# mypy: ignore-errors
# ruff: noqa: ANN001, ANN201
"""Triton gives annotations its own meaning, and reads a kernel's names from its module."""

import triton
import triton.language as tl


@triton.jit
def store(pointer, value):
    tl.store(pointer, value)
