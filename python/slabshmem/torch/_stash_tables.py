"""The tables in which a stash's kernels list the chunks of each saved tensor.

They are not PyTorch's tensors, since a table must keep its contents from one replay of a graph to
the next, and PyTorch would give its memory to other tensors of that graph.
"""

import collections
import ctypes
import dataclasses

from ._stash_kernels import calls, check_gpu

_LEAST_ARENA = 2 << 20


@dataclasses.dataclass(slots=True)
class Table:
    address: int
    size: int
    stream: int  # of its last use
    nbytes: int = 0  # of the whole tensor
    is_full: bool = False
    is_captured: bool = False  # then a graph may use it at any time, so it serves no other tensor


class Tables:
    def __init__(self) -> None:
        self.arenas: list[range] = []
        self._rest = range(0)
        self._spare: dict[tuple[int, int], list[int]] = collections.defaultdict(list)

    def take(self, nbytes: int, stream: int, is_captured: bool) -> Table:
        """An empty table. A spare one is empty in its stream's order, which binds no graph."""
        size = 1 << (calls().stash_table_size(nbytes) - 1).bit_length()
        spare = self._spare[stream, size]
        address = spare.pop() if spare and not is_captured else self.cut(size)
        return Table(address, size, stream, nbytes, is_captured=is_captured)

    def give(self, table: Table) -> None:
        self._spare[table.stream, table.size].append(table.address)

    def cut(self, size: int) -> int:
        """The address of so many bytes of zeros."""
        size += -size % 16
        if len(self._rest) < size:
            start, length = ctypes.c_uint64(), max(size, _LEAST_ARENA)
            check_gpu(calls().stash_new_tables(length, start))
            self._rest = range(start.value, start.value + length)
            self.arenas.append(self._rest)
        address, self._rest = self._rest.start, self._rest[size:]
        return address

    def clear(self) -> None:
        for arena in self.arenas:
            check_gpu(calls().stash_clear_tables(arena.start, len(arena)))

    def close(self) -> None:
        for arena in self.arenas:
            calls().stash_free_tables(arena.start)
