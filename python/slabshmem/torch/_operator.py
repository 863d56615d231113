"""The package's own collectives as an operator, which torch.compile puts in their place."""

import torch
from torch import Tensor

from .. import _core
from .._collectives import _reducer_of
from .._dtypes import dtype_named
from .._teams import team_with_handle
from . import _tasks
from ._reductions import Handling
from ._staging import ON_HOST


@torch.library.custom_op("slabshmem::collective", mutates_args=["dest"])  # type: ignore[untyped-decorator]
def collective(kind: int, dest: Tensor, source: Tensor, op: str, root: int, team: int) -> None:
    members = team_with_handle(team)
    if dest.is_cuda or source.is_cuda:
        detail = root if kind == _core.BROADCAST else op or None
        _core.collective(kind, dest, source, detail, members, None)
        return
    # The compiler may pass its own buffers, and the eager call takes only symmetric ones.
    code = _reducer_of(dtype_named(dest.dtype).key, op) if op else members._checked_pe("root", root)
    _tasks.in_equal_parts(kind, Handling(code), dest, source, members.n_pes())(team, ON_HOST)


# The other PEs wait for the call, even if this one never reads the result.
collective.register_effect(torch.library.EffectType.ORDERED)
