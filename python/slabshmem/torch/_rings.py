"""Records of five integers, which pass in order through a ring for each pair of PEs."""

import collections
import struct
from collections.abc import Callable, Iterator, Sequence

from .. import _core
from .._heaps import Heap

_RECORD = struct.Struct("5q")
_RING = 32  # records
_SIGNAL_SET, _CMP_EQ, _CMP_NE = 1, 1, 2

Callback = Callable[[], None]


class _Ring:
    """What this PE knows of its two rings with another."""

    def __init__(self) -> None:
        self.written = self.read = self.reported = 0
        self.backlog: collections.deque[tuple[bytes, Callback | None]] = collections.deque()


class Rings:
    """Making them is collective. Any thread may call `ring_bell`, and one at a time the rest."""

    @staticmethod
    def nbytes(size: int) -> int:
        return 8 * (1 + 2 * size) + size * _RING * _RECORD.size

    def __init__(self, heap: Heap, pes: Sequence[int], rank: int) -> None:
        self._pes, self._rank, size = pes, rank, len(pes)
        # The bell counts all news. Then come, for each other PE, the records that it has written
        # here, those of this PE that it has read, and its ring.
        self._array = heap.zeros(self.nbytes(size) // 8, "int64")
        self._words = memoryview(self._array)
        self._bell = self._array.address
        self._written, self._read, self._records = 1, 1 + size, 1 + 2 * size
        self._rings: dict[int, _Ring] = collections.defaultdict(_Ring)

    def drop_views(self) -> None:
        del self._words, self._array

    def ring_bell(self) -> None:
        _core.shmem_signal_add(self._bell, 1, self._pes[self._rank])

    def news(self) -> int:
        return self._words[0]

    def await_news(self, known: int) -> None:
        _core.shmem_uint64_wait_until(self._bell, _CMP_NE, known)

    def poll(self) -> None:
        """A test that fails sends and serves packets. A quiet would also await the answer."""
        _core.shmem_uint64_test(self._bell, _CMP_EQ, -1)

    def _tell(self, peer: int) -> None:
        _core.shmem_fence()
        _core.shmem_signal_add(self._bell, 1, self._pes[peer])
        self.poll()

    def _record_at(self, writer: int, number: int) -> int:
        return 8 * self._records + (writer * _RING + number % _RING) * _RECORD.size

    def post(self, peer: int, *fields: int, then: Callback | None = None) -> None:
        """`then` is called once the record has found room."""
        ring = self._rings[peer]
        ring.backlog.append((_RECORD.pack(*fields), then))
        self._write(peer, ring)

    def _write(self, peer: int, ring: _Ring) -> None:
        while ring.backlog and ring.written - self._words[self._read + peer] < _RING:
            record, then = ring.backlog.popleft()
            place = self._bell + self._record_at(self._rank, ring.written)
            ring.written += 1
            count = self._bell + 8 * (self._written + self._rank)
            _core.shmem_putmem_signal(
                place, record, len(record), count, ring.written, _SIGNAL_SET, self._pes[peer]
            )
            self._tell(peer)
            if then:
                then()

    def write_backlog(self) -> None:
        for peer, ring in self._rings.items():
            if ring.backlog:
                self._write(peer, ring)

    def arrived(self) -> Iterator[tuple[int, tuple[int, ...]]]:
        """The new records, each with its writer."""
        for peer, seen in enumerate(self._words[self._written : self._read].tolist()):
            if not seen or seen == (ring := self._rings[peer]).read:
                continue
            # This load orders those of the records after it.
            count = self._bell + 8 * (self._written + peer)
            written = _core.shmem_uint64_atomic_fetch(count, self._pes[self._rank])
            for number in range(ring.read, written):
                yield peer, _RECORD.unpack_from(self._words, self._record_at(peer, number))
            ring.read = written
            if ring.read - ring.reported >= _RING // 2:
                ring.reported = ring.read
                read = self._bell + 8 * (self._read + self._rank)
                _core.shmem_signal_set(read, ring.read, self._pes[peer])
                self._tell(peer)
