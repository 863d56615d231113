"""Keeps PyTorch from moving a tensor out of a heap.

To share a storage between processes, PyTorch copies it into a file and points every view there.
It has no hook for that, so the two methods that do it are wrapped.
"""

import functools
import itertools
import sys
from collections.abc import Callable
from typing import Any

from . import _core, _state


def _is_symmetric(address: int) -> bool:
    """Whether it lies in any PE's copy of a heap or slab."""
    for heap in _state.job.heaps if _state.job else ():
        for addresses, pe in itertools.product(heap._ranges(), heap.team._pes):
            base = _core.shmem_ptr(addresses.start, pe)
            if base and 0 <= address - base < len(addresses):
                return True
    return False


def _guarded(share: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(share)
    def share_unless_symmetric(storage: Any, *arguments: Any, **options: Any) -> Any:
        # PyTorch can resize only the storages that it has allocated itself.
        if not storage.resizable() and storage.nbytes() and _is_symmetric(storage.data_ptr()):
            raise RuntimeError(
                "slabshmem: sharing this tensor with another process would move it out of "
                "symmetric memory; share its clone() instead"
            )
        return share(storage, *arguments, **options)

    return share_unless_symmetric


class _Guard:
    """As a finder that finds nothing, it sees PyTorch being imported after the job's start."""

    is_in_place = False

    def put_in_place(self) -> None:
        storage_type = getattr(sys.modules.get("torch.storage"), "UntypedStorage", None)
        if storage_type and not self.is_in_place:
            self.is_in_place = True
            for name in "_share_fd_cpu_", "_share_filename_cpu_":
                setattr(storage_type, name, _guarded(getattr(storage_type, name)))

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name.startswith("torch."):
            self.put_in_place()


@functools.cache
def guard_torch_storages() -> None:
    guard = _Guard()
    guard.put_in_place()
    if not guard.is_in_place:
        sys.meta_path.insert(0, guard)
