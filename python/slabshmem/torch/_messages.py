"""Send and receive, for all of a process's groups, on one thread at a time.

The sender OFFERs a message. Once a receive matches it, the receiver GRANTs it piece by piece, each
with a place for the data, and the sender puts the piece there and says that it is FILLED. So no
message waits behind another, and an early one takes no memory at its receiver.

These three are records, which pass through a ring for each pair of PEs.
"""

import collections
import contextlib
import itertools
import struct
import threading
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import _core, _failures
from .._heaps import Heap
from .._teams import Team
from ._parts import is_flat, whole
from ._queues import waits_of_at_most
from ._work import HostWork

_OFFER, _GRANT, _FILLED = range(3)
_RECORD = struct.Struct("5q")
_RING = 32  # records
_SLOTS, _HOST_SLOT, _GPU_SLOT = 4, 1 << 20, 4 << 20
_HOST_SLOTS, _GPU_SLOTS, _POOL = range(3)  # where a place lies, in its low two bits
_SIGNAL_SET, _SIGNAL_ADD, _CMP_EQ, _CMP_NE = 1, 2, 1, 2
_HELP = 1e-3  # seconds for which a thread that waits does the work itself


class Transfer(HostWork):
    """A send or a receive. `peer` is a rank of the mailboxes' team, or None for any."""

    def __init__(
        self, tensor: Tensor, peer: int | None, channel: tuple[int, int], is_send: bool, group: Any
    ) -> None:
        self.part = whole(tensor)
        super().__init__([tensor])
        self.peer, self.channel, self.is_send, self.group = peer, channel, is_send, group
        self.nbytes, self.granted, self.moved, self.serial = tensor.nbytes, 0, 0, 0
        self.event = None
        if tensor.is_cuda:
            self.event = torch.cuda.current_stream(tensor.device).record_event()

    def is_ready(self) -> bool:
        """Whether its stream has come to it."""
        return self.event is None or self.event.query()

    def describe(self) -> str:
        peer = "any rank" if self.peer is None else f"rank {self.source_rank()}"
        return (
            f"a {'send to' if self.is_send else 'receive from'} {peer} with tag {self.channel[1]}"
        )

    def source_rank(self) -> int:
        return int(self.group.peers.index(self.peer))

    _source_rank = source_rank

    def wait_for_end(self) -> None:
        self.group._session.mailboxes.help_with(self)
        if not self.ends_within(seconds := self.group.timeout):
            _failures.abort(f"{self.describe()} has timed out after {seconds:g} s")
            _failures.check()


class _Ring:
    """What this PE knows of its two rings with another."""

    def __init__(self) -> None:
        self.written = self.read = self.reported = 0
        # Records that wait for room, each with the send that it completes.
        self.backlog: collections.deque[tuple[bytes, Transfer | None]] = collections.deque()


class Mailboxes:
    """Making them is collective."""

    def __init__(self, team: Team, gpu_heap: Heap | None, pool: range) -> None:
        self._pes, self._rank, self._pool = team._pes, team.my_pe(), pool
        size = len(self._pes)
        words = 1 + 2 * size + size * _RING * _RECORD.size // 8
        self.heap = Heap(size=8 * words + _SLOTS * _HOST_SLOT + (1 << 20), team=team)
        # The bell counts all news. Then come, for each other PE, the records that it has written
        # here, those of this PE that it has read, and its ring.
        self._array = self.heap.zeros(words, "int64")
        self._words = memoryview(self._array)
        self._bell = self._array.address
        self._written, self._read, self._records = 1, 1 + size, 1 + 2 * size
        self._slots = [torch.from_dlpack(self.heap.empty((_SLOTS, _HOST_SLOT), "uint8"))]
        self._stream: Any = contextlib.nullcontext()
        if gpu_heap:
            self._slots.append(torch.from_dlpack(gpu_heap.empty((_SLOTS, _GPU_SLOT), "uint8")))
            self._stream = torch.Stream(self._slots[_GPU_SLOTS].device)
        self._bases = [self._slots[0].data_ptr(), self._slots[-1].data_ptr(), pool.start]
        self._free = [list(range(_SLOTS)) for _ in self._slots]

        self._rings: dict[int, _Ring] = collections.defaultdict(_Ring)
        self._context: int = 0
        self._serials = itertools.count()
        self._started: collections.deque[Transfer] = collections.deque()
        self._live: dict[int, Transfer] = {}  # all that the thread has taken on, by id
        self._unoffered: list[Transfer] = []
        self._offered: dict[int, Transfer] = {}  # by serial
        self._unmatched: list[Transfer] = []
        self._offers: list[tuple[int, tuple[int, int], int, int]] = []  # that no receive matches
        self._ungranted: list[Transfer] = []
        self._receiving: dict[tuple[int, int], Transfer] = {}  # by the sender and its serial
        self._sent: list[Transfer] = []
        self._has_news = threading.Event()
        self._turn = threading.Lock()
        self._is_closing = False
        self._thread: threading.Thread | None = None

    def new_context(self, team: Team) -> int:
        """Collective. A number that tells a group's messages from those of its ranks' others."""
        self._context = _core.shmemi_highest(b"new_group", team._handle, self._context + 1)
        return self._context

    def start(self, transfer: Transfer) -> Transfer:
        self._started.append(transfer)
        if not self._thread:
            self._thread = threading.Thread(target=self._serve, name="slabshmem mail", daemon=True)
            self._thread.start()
        self._wake()
        return transfer

    def _wake(self) -> None:
        self._has_news.set()
        _core.shmem_signal_add(self._bell, 1, self._pes[self._rank])

    def close(self, seconds: float) -> bool:
        """Returns whether what was under way has ended in time."""
        self._is_closing = True
        if self._thread:
            with contextlib.suppress(_failures.JobError):
                self._wake()
            self._thread.join(seconds)
        return not (self._thread and self._thread.is_alive())

    def drop_views(self) -> None:
        del self._words, self._array, self._slots

    def help_with(self, transfer: Transfer) -> None:
        """Waking the thread, and being woken by it, would take longer than a small message."""

        def work_briefly() -> None:
            end = time.monotonic() + _HELP
            while not transfer.is_completed() and time.monotonic() < end:
                _core.shmem_uint64_test(self._bell, _CMP_EQ, 0)  # A failed test polls the network.
                self._step()

        if not transfer.is_completed():
            with waits_of_at_most(transfer.group.timeout):
                self._try_turn(work_briefly)

    def _serve(self) -> None:
        while True:
            self._has_news.wait()
            if not self._try_turn(self._work_until_idle):
                time.sleep(_HELP / 4)  # At the lock it would be woken after each message.
            elif self._is_closing:
                return

    def _try_turn(self, work: Callable[[], None]) -> bool:
        """Returns False if another thread is at work."""
        if not self._turn.acquire(blocking=False):
            return False
        try:
            with self._stream, torch.inference_mode():
                work()
        except BaseException as error:
            _failures.abort(f"{type(error).__name__}: {error}")
            self._take_started()
            for transfer in list(self._live.values()):
                self._finish(transfer, error)
            if not isinstance(error, Exception):
                raise
        finally:
            self._turn.release()
        return True

    def _work_until_idle(self) -> None:
        self._has_news.clear()
        while True:
            rung = self._words[0]
            awaits_gpu = self._step()
            if not self._live and not self._started:
                return
            if awaits_gpu:
                time.sleep(20e-6)
            else:
                _core.shmem_uint64_wait_until(self._bell, _CMP_NE, rung)

    def _step(self) -> bool:
        """Returns whether a transfer waits for its stream."""
        self._take_started()
        self._read_records()
        self._match()
        awaits_gpu = self._offer() | self._grant()
        self._write_records()
        return awaits_gpu

    def _take_started(self) -> None:
        while self._started:
            transfer = self._started.popleft()
            self._live[id(transfer)] = transfer
            (self._unoffered if transfer.is_send else self._unmatched).append(transfer)

    def _finish(self, transfer: Transfer, error: BaseException | None = None) -> None:
        del self._live[id(transfer)]
        transfer.finish(error)

    def _post(self, peer: int, *fields: int, completes: Transfer | None = None) -> None:
        self._rings[peer].backlog.append((_RECORD.pack(*fields), completes))

    def _record_at(self, writer: int, number: int) -> int:
        return 8 * self._records + (writer * _RING + number % _RING) * _RECORD.size

    def _write_records(self) -> None:
        for peer, ring in self._rings.items():
            pe, before = self._pes[peer], ring.written
            while ring.backlog and ring.written - self._words[self._read + peer] < _RING:
                record, completed = ring.backlog.popleft()
                place = self._bell + self._record_at(self._rank, ring.written)
                ring.written += 1
                count = self._bell + 8 * (self._written + self._rank)
                _core.shmem_putmem_signal(
                    place, record, len(record), count, ring.written, _SIGNAL_SET, pe
                )
                _core.shmem_fence()
                if completed:
                    self._sent.append(completed)
            if owes_count := ring.read - ring.reported >= _RING // 2:
                ring.reported = ring.read
                _core.shmem_signal_set(self._bell + 8 * (self._read + self._rank), ring.read, pe)
                _core.shmem_fence()
            if owes_count or ring.written != before:
                _core.shmem_signal_add(self._bell, 1, pe)
                _core.shmem_quiet()
        while self._sent:
            self._finish(self._sent.pop())

    def _read_records(self) -> None:
        for peer, seen in enumerate(self._words[self._written : self._read].tolist()):
            if not seen or seen == (ring := self._rings[peer]).read:
                continue
            # This load orders those of the records after it.
            count = self._bell + 8 * (self._written + peer)
            written = _core.shmem_uint64_atomic_fetch(count, self._pes[self._rank])
            for number in range(ring.read, written):
                kind, serial, *rest = _RECORD.unpack_from(
                    self._words, self._record_at(peer, number)
                )
                if kind == _OFFER:
                    self._offers.append((peer, (rest[0], rest[1]), serial, rest[2]))
                elif kind == _GRANT:
                    self._fill(self._offered[serial], *rest)
                else:
                    self._empty(self._receiving[peer, serial], *rest)
            ring.read = written

    def _offer(self) -> bool:
        """Returns whether a send waits for its stream. Those after it with its tag wait too."""
        held, waiting = set(), []
        for send in self._unoffered:
            assert send.peer is not None
            if (send.peer, send.channel) in held or not send.is_ready():
                held.add((send.peer, send.channel))
                waiting.append(send)
                continue
            send.serial = next(self._serials)
            self._offered[send.serial] = send
            self._post(send.peer, _OFFER, send.serial, *send.channel, send.nbytes)
        self._unoffered = waiting
        return bool(waiting)

    def _match(self) -> None:
        for receive in list(self._unmatched) if self._offers else ():
            for index, (peer, channel, serial, nbytes) in enumerate(self._offers):
                if channel != receive.channel or receive.peer not in (None, peer):
                    continue
                receive.peer, receive.serial = peer, serial
                if nbytes != receive.nbytes:
                    raise ValueError(
                        f"{receive.describe()} expects {receive.nbytes} bytes, and gets {nbytes}"
                    )
                del self._offers[index]
                self._unmatched.remove(receive)
                self._receiving[peer, serial] = receive
                self._ungranted.append(receive)
                break

    def _grant(self) -> bool:
        """Returns whether a receive waits for its stream."""
        awaits_gpu, waiting = False, []
        for receive in self._ungranted:
            is_ready = receive.is_ready()
            awaits_gpu |= not is_ready
            if not (is_ready and self._grant_pieces(receive)):
                waiting.append(receive)
        self._ungranted = waiting
        return awaits_gpu

    def _grant_pieces(self, receive: Transfer) -> bool:
        """Returns whether all have found a place."""
        assert receive.peer is not None
        tensor = receive.part.tensor
        if tensor.data_ptr() in self._pool and is_flat(tensor):
            place = (tensor.data_ptr() - self._pool.start) << 2 | _POOL
            self._post(receive.peer, _GRANT, receive.serial, 0, receive.nbytes, place)
            return True
        memory = _GPU_SLOTS if tensor.is_cuda else _HOST_SLOTS
        slot_size = self._slots[memory].shape[1]
        while self._free[memory]:
            place = self._free[memory].pop() * slot_size << 2 | memory
            size = min(slot_size, receive.nbytes - receive.granted)
            self._post(receive.peer, _GRANT, receive.serial, receive.granted, size, place)
            receive.granted += size
            if receive.granted == receive.nbytes:
                return True
        return False

    def _await_copies(self, tensor: Tensor) -> None:
        if tensor.is_cuda:
            self._stream.synchronize()

    def _fill(self, send: Transfer, start: int, size: int, place: int) -> None:
        assert send.peer is not None
        tensor, pe = send.part.tensor, self._pes[send.peer]
        dest = self._bases[place & 3] + (place >> 2)
        if is_flat(tensor):
            _core.shmem_putmem(dest, tensor.data_ptr() + start, size, pe)
        for done in range(0, 0 if is_flat(tensor) else size, _GPU_SLOT):
            piece = tensor.new_empty(min(_GPU_SLOT, size - done) // tensor.itemsize)
            send.part.read((start + done) // tensor.itemsize, piece)
            self._await_copies(tensor)
            _core.shmem_putmem(dest + done, piece.data_ptr(), piece.nbytes, pe)
        _core.shmem_fence()
        send.moved += size
        completed = self._offered.pop(send.serial) if send.moved == send.nbytes else None
        self._post(send.peer, _FILLED, send.serial, start, size, place, completes=completed)

    def _empty(self, receive: Transfer, start: int, size: int, place: int) -> None:
        assert receive.peer is not None
        tensor = receive.part.tensor
        if (memory := place & 3) != _POOL:
            slot = (place >> 2) // self._slots[memory].shape[1]
            if is_flat(tensor):
                source = self._bases[memory] + (place >> 2)
                _core.shmem_getmem(tensor.data_ptr() + start, source, size, self._pes[self._rank])
            else:
                piece = self._slots[memory][slot, :size].view(tensor.dtype)
                receive.part.write(start // tensor.itemsize, piece)
                self._await_copies(tensor)
            self._free[memory].append(slot)
        receive.moved += size
        if receive.moved == receive.nbytes:
            self._finish(self._receiving.pop((receive.peer, receive.serial)))
