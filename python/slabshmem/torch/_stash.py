"""Keeps the live rows of tensors whose row count only the GPU knows. See docs/stash.md."""

from __future__ import annotations

import collections
import contextlib
import ctypes
import operator
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch

from .._errors import check
from .._heaps import Stats, bytes_argument, read_stats, size_argument
from ._stash_kernels import Slab, State, calls, check_gpu
from ._stash_tables import Table, Tables

_ALIGNMENT = 16  # that the kernels need
_SHORT_INTEGERS = (torch.int8, torch.uint8, torch.int16, torch.uint16, torch.uint32)
_INTEGERS = (torch.int32, torch.int64, torch.uint64, *_SHORT_INTEGERS)

# Closing a stash waits for the GPU, which would break a capture. These wait for a later chance.
_unclosed: collections.deque[tuple[Slab, Tables, object]] = collections.deque()


def _close_dropped(*dropped: tuple[Slab, Tables, object]) -> None:
    _unclosed.extend(dropped)
    while _unclosed and not torch.cuda.is_current_stream_capturing():
        slab, tables, _flags = _unclosed.pop()
        calls().shmemi_private_slab_close(slab)
        tables.close()


class Handle:
    """A saved tensor. Dropping it frees the memory, unless a graph has captured it."""

    __slots__ = ("_dtype", "_resets", "_shape", "_stash", "_table")

    def __init__(self, stash: Stash, table: Table, x: torch.Tensor) -> None:
        self._stash, self._table, self._resets = stash, table, stash._resets
        self._shape, self._dtype = x.shape, x.dtype

    def __del__(self) -> None:
        if not self._table.is_captured:
            self._stash._dropped.append(self._table)

    def __reduce__(self) -> Any:
        raise TypeError("a stash's handle cannot be copied or pickled")


class Stash:
    """Memory on the current GPU that grows with what is saved, up to `limit` bytes."""

    def __init__(self, limit: int | None = None) -> None:
        limit = size_argument(limit, "limit")
        if not torch.cuda.is_available():
            raise RuntimeError("a stash needs a GPU, and PyTorch finds none")
        self._calls = calls()
        self._refuse_capture("Stash")
        _close_dropped()
        self._device = torch.cuda.current_device()
        with torch.inference_mode(False):
            self.overflowed = torch.zeros((), dtype=torch.bool, device=self._device)
            on_host = torch.zeros((), dtype=torch.bool, device="cpu", pin_memory=True)
        torch.cuda.current_stream().synchronize()
        self._has_overflowed = ctypes.c_bool.from_address(on_host.data_ptr())
        self._slab, self._tables = Slab(), Tables()
        check(self._calls.shmemi_private_slab_open(b"Stash.save", limit, self._slab))
        parts = self._slab, self._tables, (self.overflowed, on_host)
        weakref.finalize(self, _close_dropped, parts).atexit = False  # type: ignore[misc]

        units = torch.cuda.get_device_properties(self._device).multi_processor_count
        stack = self._tables.cut(self._calls.stash_stack_size(self._slab_stats().size))
        flags = self.overflowed.data_ptr(), on_host.data_ptr()
        self._state = State(self._slab, stack, *flags, units)
        self._address = ctypes.addressof(self._state)
        check_gpu(self._calls.stash_prepare(self._address))
        self._lock = threading.Lock()  # backward runs in a thread of its own
        self._dropped: collections.deque[Table] = collections.deque()
        self._resets = 0

    def save(self, x: torch.Tensor, rows: torch.Tensor, capacity: int | None = None) -> Handle:
        """Keeps the first `rows` rows of x, or the share `rows / capacity` of its elements."""
        self._check_tensor("x", x)
        self._check_rows(rows)
        if capacity is not None:
            if not 0 < (capacity := operator.index(capacity)) < 2**32:
                raise ValueError(f"capacity is {capacity}, and must be from 1 to 2**32 - 1")
        elif x.dim():
            capacity = x.shape[0]
        else:
            raise ValueError("x has no dimensions, and so no rows")
        if rows.dtype in _SHORT_INTEGERS:
            rows = rows.long()
        if x.data_ptr() % _ALIGNMENT:
            x = x.detach().clone()
        with self._lock:
            stream, is_captured = self._begin()
            table = self._tables.take(x.nbytes, stream, is_captured)
            count = rows.data_ptr(), rows.itemsize, capacity, x.itemsize
            self._launch_save(table, x.data_ptr(), *count)
            table.is_full = True
            return Handle(self, table, x)

    def restore(
        self,
        handle: Handle,
        out: torch.Tensor | None = None,
        keep: bool = False,
        zero_tail: bool = True,
    ) -> torch.Tensor:
        """Gives the tensor back, and frees its memory unless `keep` is set."""
        if not isinstance(handle, Handle):
            raise TypeError(f"handle must come from save, and is a {type(handle).__name__}")
        if handle._stash is not self:
            raise ValueError("the handle belongs to another stash")
        if out is None:
            out = torch.empty(handle._shape, dtype=handle._dtype, device=self._device)
        else:
            self._check_out(out, handle)
            if out.data_ptr() % _ALIGNMENT:
                return out.copy_(self.restore(handle, out.clone(), keep, zero_tail))
            torch.autograd.graph.increment_version(out)
        with self._lock:
            stream, is_captured = self._begin()
            table = handle._table
            if not table.is_captured and not (table.is_full and handle._resets == self._resets):
                raise ValueError("the handle has been restored without keep=True, or reset")
            # Only the program can order a graph's replay with other work.
            if (
                table.stream != stream
                and self._calls.stash_is_captured(table.stream) == is_captured
            ):
                check_gpu(self._calls.stash_follow(stream, table.stream))
            dest = out.data_ptr(), table.nbytes
            check_gpu(
                self._calls.stash_restore(
                    self._address, table.address, *dest, bool(keep), bool(zero_tail), stream
                )
            )
            table.stream, table.is_full = stream, bool(keep)
            table.is_captured |= is_captured
        return out

    def saved_tensors(
        self, rows: torch.Tensor, select: Callable[[torch.Tensor], bool]
    ) -> torch.autograd.graph.saved_tensors_hooks:
        """A context in which autograd saves here the tensors for which `select` is true."""
        self._check_rows(rows)

        def pack(x: torch.Tensor) -> Callable[[], torch.Tensor]:
            if select(x):
                return _restorer(self, self.save(x.resolve_conj().resolve_neg().contiguous(), rows))
            return _keeper(x.detach())

        return torch.autograd.graph.saved_tensors_hooks(pack, operator.call)

    def reserve(self, nbytes: int) -> None:
        """Commits at least so much now, or raises MemoryError."""
        check(self._calls.shmemx_slab_reserve(self._slab, bytes_argument(nbytes, "nbytes")))

    def trim(self, keep: int = 0) -> int:
        """Waits for the GPU, gives back free memory beyond `keep` bytes, and returns how much."""
        keep = bytes_argument(keep, "keep")
        with self._at_rest("trim"):
            check_gpu(self._calls.stash_empty_stack(self._address))
            torch.cuda.synchronize()
            return int(self._calls.shmemx_slab_trim(self._slab, keep))

    def reset(self) -> None:
        """Waits for the GPU, frees all that is saved, and clears `overflowed`."""
        with self._at_rest("reset"):
            self._calls.shmemx_slab_reset(self._slab)
            self._tables.clear()
            self.overflowed.zero_()
            torch.cuda.synchronize()
            self._has_overflowed.value = False
            self._resets += 1

    def stats(self) -> Stats:
        """Waits for the GPU. `committed` includes the stash's own records."""
        with self._at_rest("stats"):
            stats, height = self._slab_stats(), ctypes.c_int()
            check_gpu(self._calls.stash_stack_height(self._address, height))
            blocks = max(stats.blocks - height.value, 0)  # the slab takes free chunks to be in use
            used = blocks and stats.used // stats.blocks * blocks
            committed = stats.committed + sum(map(len, self._tables.arenas))
            return stats._replace(
                used=used, avail=stats.size - used, blocks=blocks, committed=committed
            )

    def _slab_stats(self) -> Stats:
        return read_stats(self._calls.shmemx_slab_stat, self._slab)

    def _begin(self) -> tuple[int, bool]:
        """The current stream, and whether it is being captured."""
        if self._has_overflowed:
            raise MemoryError(
                "a save found no room in the stash, and what it lost restores as NaN; "
                "raise the limit or free memory on the GPU, and call reset()"
            )
        if torch._C._cuda_getDevice() != self._device:
            raise ValueError(f"the stash is on GPU {self._device}, which is not the current one")
        is_captured = torch._C._cuda_isCurrentStreamCapturing()
        if self._dropped and not is_captured:
            self._free_dropped()
        return torch._C._cuda_getCurrentRawStream(self._device), is_captured

    def _launch_save(self, table: Table, source: int, *count: int) -> None:
        arguments = table.address, source, table.nbytes, *count, table.stream
        check_gpu(self._calls.stash_save(self._address, *arguments))

    def _free_dropped(self) -> None:
        for _ in range(len(self._dropped)):
            table = self._dropped.popleft()
            if table.is_full and self._calls.stash_is_captured(table.stream):
                self._dropped.append(table)
                continue
            if table.is_full:
                self._launch_save(table, 0, 0, 0, 0, 1)
            self._tables.give(table)

    @contextlib.contextmanager
    def _at_rest(self, call: str) -> Iterator[None]:
        self._refuse_capture(f"Stash.{call}")
        with self._lock, torch.cuda.device(self._device):
            self._free_dropped()
            torch.cuda.synchronize()
            yield

    @staticmethod
    def _refuse_capture(call: str) -> None:
        if torch.cuda.is_current_stream_capturing():
            raise ValueError(f"{call} runs on the host, so it cannot be captured in a graph")

    def _check_tensor(self, name: str, x: torch.Tensor) -> None:
        if not isinstance(x, torch.Tensor):
            raise TypeError(f"{name} must be a tensor, not {type(x).__name__}")
        is_wrapper = type(x).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
        if is_wrapper or x.layout != torch.strided or x.is_conj() or x.is_neg():
            raise TypeError(f"{name} must be a plain, dense tensor that holds its own values")
        if not x.is_cuda or x.get_device() != self._device:
            raise ValueError(f"{name} is on {x.device}, and the stash on cuda:{self._device}")
        if not x.is_contiguous():
            raise ValueError(f"{name} is not contiguous")
        if x.nbytes and x.untyped_storage().nbytes() < x.storage_offset() * x.itemsize + x.nbytes:
            raise TypeError(f"{name} has a storage that is freed or too small")

    def _check_rows(self, rows: torch.Tensor) -> None:
        self._check_tensor("rows", rows)
        if rows.dtype not in _INTEGERS:
            raise TypeError(f"rows is of {rows.dtype}, and must be an integer")
        if rows.numel() != 1:
            raise ValueError(f"rows has {rows.numel()} elements, and must have one")

    def _check_out(self, out: torch.Tensor, handle: Handle) -> None:
        self._check_tensor("out", out)
        if out.dtype != handle._dtype:
            raise TypeError(f"out is of {out.dtype}, and the saved tensor of {handle._dtype}")
        if out.shape != handle._shape:
            shapes = tuple(out.shape), tuple(handle._shape)
            raise ValueError(f"out has the shape {shapes[0]}, and the saved tensor {shapes[1]}")


def _restorer(stash: Stash, handle: Handle) -> Callable[[], torch.Tensor]:
    """Frees in the backward pass that is the last. Its node may still ask more than once."""
    last = None

    def unpack() -> torch.Tensor:
        nonlocal last
        if last is None and not torch._C._autograd._get_current_graph_task_keep_graph():
            last = stash.restore(handle)
        return stash.restore(handle, keep=True) if last is None else last

    return unpack


def _keeper(x: torch.Tensor) -> Callable[[], torch.Tensor]:
    """Under hooks, autograd does not check that a saved tensor is unchanged."""
    version = x._version

    def unpack() -> torch.Tensor:
        if x._version != version:
            raise RuntimeError(
                f"a tensor of shape {tuple(x.shape)} that is needed for gradient computation "
                "has been modified by an inplace operation"
            )
        return x

    return unpack
