"""SlabSHMEM for PyTorch. Importing it needs no job. See docs/pytorch.md."""

from ._session import mem_pool

__all__ = ["mem_pool"]
