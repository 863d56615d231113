"""SlabSHMEM for PyTorch. Importing it needs no job. See docs/pytorch.md and docs/stash.md."""

from ._session import mem_pool
from ._stash import Stash

__all__ = ["Stash", "mem_pool"]
