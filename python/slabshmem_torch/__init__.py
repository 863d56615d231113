"""Tells PyTorch the backend's name. Every `import torch` runs this, so it stands outside the
package, which is loaded only when a group is made."""

from typing import Any


def _create_group(given: Any, _options: Any) -> Any:
    from slabshmem.torch._group import Group

    return Group(
        given.store, given.group_rank, given.group_size, given.timeout, given.global_ranks_in_group
    )


def register() -> None:
    import torch.distributed as dist

    if dist.is_available():
        dist.Backend.register_backend(
            "slabshmem", _create_group, extended_api=True, devices=["cpu", "cuda"]
        )
