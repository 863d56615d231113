"""What torch.compile traces in place of a collective, whose own code it cannot follow."""

from collections.abc import Callable
from typing import Any

from . import _core
from ._teams import TEAM_WORLD, Team


def make_traceable(function: Callable[..., None], kind: int) -> None:
    is_broadcast = kind == _core.BROADCAST
    combines = kind in (_core.ALL_REDUCE, _core.REDUCE_SCATTER)

    def traced(
        dest: Any,
        source: Any,
        op: Any = "sum",
        *,
        root: int | None = None,
        team: Team = TEAM_WORLD,
        stream: Any = None,
    ) -> None:
        from .torch._operator import collective

        if stream is not None:
            raise ValueError("a compiled collective goes on the current stream; pass no stream")
        if root is None:
            root = op if is_broadcast else 0  # A broadcast's third argument is its root.
        collective(kind, dest, source, op if combines else "", root, team._handle)

    # Dynamo looks for this attribute, so eager calls pay nothing, and PyTorch is not imported.
    function._torchdynamo_inline = traced  # type: ignore[attr-defined]
