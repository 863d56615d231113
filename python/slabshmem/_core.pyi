from collections.abc import Callable
from typing import Any, SupportsIndex

VERSION: str
GPU_DEVICE_TYPE: int
NOT_RUNNING: str
SLAB_BYTES: int

class Operand:
    array: Any
    address: int
    nbytes: int
    dtype: int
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
def set_job(pe: int, npes: int, spans_nodes: bool, /) -> None: ...
def set_main_thread(ident: int | None, /) -> None: ...
def finish_paused() -> None: ...
def before_exit(status: int, /) -> None: ...
def init_allgather(gather: Callable[[bytes], bytes], pe: int, npes: int, /) -> int: ...

# The routines of routines.c.
def __getattr__(name: str) -> Callable[..., Any]: ...
