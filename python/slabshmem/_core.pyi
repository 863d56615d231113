from collections.abc import Callable
from typing import Any, SupportsIndex

VERSION: str
GPU_DEVICE_TYPE: int
NOT_RUNNING: str
SLAB_BYTES: int
BROADCAST: int
ALL_GATHER: int
ALL_TO_ALL: int
REDUCE_SCATTER: int
ALL_REDUCE: int

class Operand:
    array: Any
    address: int
    nbytes: int
    dtype: int
    device: int
    on_gpu: bool
    is_tensor: bool

class Exporter:
    def __init__(
        self,
        owner: object,
        address: int,
        shape: tuple[int, ...],
        dtype: int,
        format: str,
        on_gpu: bool,
        /,
    ) -> None: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
    def _capsule(self, is_versioned: bool, device_type: int, device_id: int, /) -> object: ...

def operand(
    name: str,
    array: object,
    is_written: bool,
    pes: SupportsIndex | tuple[int, ...] = (),
    stream: object = None,
    /,
) -> Operand: ...
def try_copy(
    dest: object, source: object, pe: SupportsIndex, is_put: bool, stream: object, /
) -> tuple[Operand, Operand] | None: ...
def collective(
    kind: int, dest: object, source: object, root_or_op: object, team: object, stream: object, /
) -> None: ...
def set_collective_helpers(team_type: type, /, *functions: Callable[..., object]) -> None: ...
def add_span(start: int, stop: int, usage: object, /) -> None: ...
def remove_spans(start: int, stop: int, /) -> None: ...
def usage_at(address: int, /) -> Any: ...
def set_job(pe: int, npes: int, spans_nodes: bool, state: object, /) -> None: ...
def set_main_thread(ident: int | None, /) -> None: ...

class JobError(RuntimeError): ...

def survive_failures() -> None: ...
def check_job() -> None: ...
def finish_paused() -> None: ...
def before_exit(status: int, /) -> None: ...
def init_allgather(gather: Callable[[bytes], bytes], pe: int, npes: int, /) -> int: ...

# The routines of routines.c.
def __getattr__(name: str) -> Callable[..., Any]: ...
