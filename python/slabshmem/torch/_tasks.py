"""Turns collectives on tensors into the library's five on bytes.

The library works on a flat tensor where it lies. Anything else passes through a buffer, piece by
piece. Every rank must make the same calls, so the pieces never depend on one rank's layout.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch
from torch import Tensor

from .. import _core
from .._core import ALL_REDUCE, ALL_TO_ALL, BROADCAST
from ._parts import Part, checked, is_flat, split
from ._reductions import Handling
from ._staging import ON_HOST, collective, rows_of

# It takes a team's handle, and a stream's or ON_HOST.
Task = Callable[[int, int], None]

_HOST_PIECE, _GPU_PIECE = 8 << 20, 64 << 20


def _most_in_piece(like: Tensor, handling: Handling, rows: int) -> int:
    nbytes = _GPU_PIECE if like.is_cuda else _HOST_PIECE
    width: int = (handling.dtype or like.dtype).itemsize
    return max(nbytes // width // rows, 1)


def _pieces(count: int, most: int) -> Iterator[tuple[int, int]]:
    """The start and length of each. The first is longer by an amount that tells their number, so
    that the library finds out if ranks disagree on the count."""
    start, length = 0, most + 64 * (count // most)
    while True:
        yield start, min(length, count - start)
        start, length = start + length, most
        if start >= count:
            return


def through_buffer(
    kind: int,
    handling: Handling,
    dests: Sequence[Part],
    sources: Sequence[Part],
    count: int,
    ranks: int,
    most: int = 0,
) -> Task:
    """A side has one part, one for each rank, or none if this rank has no use for it. Parts of
    fewer than `count` elements are padded."""
    like = (dests or sources)[0].tensor
    require_all_alike([*dests, *sources])
    rows_out, rows_in = rows_of(kind, ranks)
    most = most or _most_in_piece(like, handling, max(rows_in, rows_out))
    new = partial(torch.empty, dtype=handling.dtype or like.dtype, device=like.device)

    def run_piece(team: int, stream: int, start: int, length: int) -> None:
        given = new((rows_in, length))
        result = given if kind in (BROADCAST, ALL_REDUCE) else new((rows_out, length))
        for part, row in zip(sources, given, strict=False):
            part.read(start, row)
        if handling.factor is not None:
            given.mul_(handling.factor)
        code, size = kind | handling.detail << 8, length * given.itemsize
        collective(code, result.data_ptr(), given.data_ptr(), size, team, stream)
        if handling.divides:
            result.div_(ranks, rounding_mode="trunc")
        for part, row in zip(dests, result, strict=False):
            part.write(start, row)

    def run(team: int, stream: int) -> None:
        for start, length in _pieces(count, most):
            run_piece(team, stream, start, length)

    return run


def _require_alike(one: Tensor, other: Tensor) -> None:
    if one.dtype != other.dtype:
        raise TypeError(f"one call has tensors of {one.dtype} and of {other.dtype}")
    if one.device != other.device:
        raise ValueError(f"one call has tensors on {one.device} and on {other.device}")


def require_all_alike(parts: Sequence[Part]) -> None:
    for part in parts:
        _require_alike(parts[0].tensor, part.tensor)


def _one_call_if_all_can(one_call: Task, buffered: Callable[[], Task], needs_buffer: bool) -> Task:
    """For a large call on the host, beside which asking the others costs nothing."""

    def run(team: int, stream: int) -> None:
        in_pieces = _core.shmemi_highest(b"a collective of over 8 MiB", team, needs_buffer)
        (buffered() if in_pieces else one_call)(team, stream)

    return run


def _in_flat_pieces(
    code: int, address: int, width: int, count: int, most: int, team: int, stream: int
) -> None:
    for start, length in _pieces(count, most):
        piece = address + start * width
        collective(code, piece, piece, length * width, team, stream)


def in_place(
    kind: int, handling: Handling, tensor: Tensor, ranks: int, gives: bool = True, gets: bool = True
) -> Task:
    """A broadcast or an all-reduce. Closures would slow down its usual case, so it has none."""
    tensor = checked(tensor)
    code, address, size = kind | handling.detail << 8, tensor.data_ptr(), tensor.nbytes
    one_call = partial(collective, code, address, address, size)
    needs_buffer = bool(handling.dtype) or not is_flat(tensor) or (kind == ALL_REDUCE and not gets)
    if size <= _HOST_PIECE and not needs_buffer:
        return one_call
    count = tensor.numel()
    parts = split(tensor, [count])
    buffered = partial(through_buffer, kind, handling, parts * gets, parts * gives, count, ranks)
    if size > _HOST_PIECE and tensor.is_cpu:
        return _one_call_if_all_can(one_call, buffered, needs_buffer)
    if needs_buffer:
        return buffered()
    most = _most_in_piece(tensor, handling, 1)
    return partial(_in_flat_pieces, code, address, tensor.itemsize, count, most)


def _require_counts(dest: Tensor, source: Tensor, rows_out: int, rows_in: int) -> None:
    _require_alike(dest, source)
    if source.numel() % rows_in:
        raise ValueError(f"{source.numel()} elements make no equal parts for {rows_in} ranks")
    if dest.numel() != (needed := source.numel() // rows_in * rows_out):
        raise ValueError(
            f"the output has {dest.numel()} elements, "
            f"and an input of {source.numel()} needs {needed}"
        )


def in_equal_parts(kind: int, handling: Handling, dest: Tensor, source: Tensor, ranks: int) -> Task:
    """Any collective whose ranks' parts lie in one tensor."""
    dest, source = checked(dest), checked(source)
    rows_out, rows_in = rows_of(kind, ranks)
    _require_counts(dest, source, rows_out, rows_in)
    count = source.numel() // rows_in

    def buffered(most: int = 0) -> Task:
        dests, sources = split(dest, [count] * rows_out), split(source, [count] * rows_in)
        return through_buffer(kind, handling, dests, sources, count, ranks, most)

    if handling.dtype:
        return buffered()
    # A piece of each part is not flat, so flat tensors take one call, and then all tensors must.
    needs_buffer = not (is_flat(dest) and is_flat(source))
    size = count * source.itemsize
    if needs_buffer:
        one_call = buffered(most=count + 1)
    else:
        code = kind | handling.detail << 8
        one_call = partial(collective, code, dest.data_ptr(), source.data_ptr(), size)
    if size * ranks <= _HOST_PIECE or source.is_cuda:
        return one_call
    return _one_call_if_all_can(one_call, buffered, needs_buffer)


def longest_part(dests: Sequence[Part], sources: Sequence[Part], rank: int, team: int) -> int:
    """For an uneven all-to-all, in which a rank knows only its own parts. It runs on the host."""
    width = sources[0].tensor.itemsize
    most = max(part.length for part in sources)
    told = torch.tensor([(part.length * width, most) for part in sources], device="cpu")
    heard = torch.empty_like(told)
    collective(ALL_TO_ALL, heard.data_ptr(), told.data_ptr(), told[0].nbytes, team, ON_HOST)
    rows = heard.tolist()
    for other, ((nbytes, _), part) in enumerate(zip(rows, dests, strict=True)):
        if nbytes != part.length * width:
            raise ValueError(
                f"all_to_all: rank {other} sends {nbytes} bytes to rank {rank}, "
                f"which expects {part.length * width}"
            )
    return int(max(row[1] for row in rows))


def in_turn(tasks: Sequence[Task]) -> Task:
    def run(team: int, stream: int) -> None:
        for task in tasks:
            task(team, stream)

    return run
