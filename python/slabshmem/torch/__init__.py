"""SlabSHMEM for PyTorch. Importing it needs no job. See docs/pytorch.md."""

__all__: list[str] = []
