"""Send and receive, for all of a process's groups, on one thread at a time.

The sender OFFERs a message. Once a receive matches it, the receiver GRANTs it piece by piece, each
with a place for the data, and the sender puts the piece there and says that it is FILLED. So no
message waits behind another, and early ones cannot fill their receiver's memory.

A small message from the host comes with its offer, as a PARCEL, if its sender's one slot at the
receiver is free. The receiver says when it has TAKEN it.
"""

import array
import collections
import contextlib
import itertools
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import _core, _failures
from .._heaps import Heap
from .._teams import Team
from ._parts import is_flat, whole
from ._queues import waits_of_at_most
from ._rings import Rings
from ._work import HostWork

_OFFER, _GRANT, _FILLED, _PARCEL, _TAKEN = range(5)
_SLOTS, _HOST_SLOT, _GPU_SLOT = 4, 1 << 20, 4 << 20
_PARCEL_SLOT, _ALL_PARCEL_SLOTS = 64 << 10, 4 << 20
_HOST_SLOTS, _PARCEL_SLOTS, _GPU_SLOTS, _POOL = range(4)  # where a place lies, in its low two bits
_HELP_NS = 1_000_000  # a thread that waits does the work itself, until nothing moves for so long


class Transfer(HostWork):
    """A send or a receive. `peer` is a rank of the mailboxes' team, or None for any."""

    def __init__(
        self, tensor: Tensor, peer: int | None, channel: tuple[int, int], is_send: bool, group: Any
    ) -> None:
        self.part = whole(tensor)
        super().__init__([tensor])
        self.peer, self.channel, self.is_send, self.group = peer, channel, is_send, group
        self.nbytes, self.granted, self.moved, self.serial = tensor.nbytes, 0, 0, 0
        self.is_parcel, self.event = False, None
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


class _Offer(NamedTuple):
    peer: int
    channel: tuple[int, int]
    serial: int
    nbytes: int
    is_parcel: bool


class Mailboxes:
    """Making them is collective."""

    def __init__(self, team: Team, gpu_heap: Heap | None, pool: range) -> None:
        self._pes, self._rank, self._pool = team._pes, team.my_pe(), pool
        size = len(self._pes)
        self._parcel_size = min(_PARCEL_SLOT, -(-_ALL_PARCEL_SLOTS // 64 // size) * 64)
        nbytes = Rings.nbytes(size) + _SLOTS * _HOST_SLOT + size * self._parcel_size
        self.heap = Heap(size=nbytes + (1 << 20), team=team)
        self._rings = Rings(self.heap, self._pes, self._rank)
        self._slots = [
            torch.from_dlpack(self.heap.empty(shape, "uint8"))
            for shape in ((_SLOTS, _HOST_SLOT), (size, self._parcel_size))
        ]
        self._stream: Any = contextlib.nullcontext()
        if gpu_heap:
            self._slots.append(torch.from_dlpack(gpu_heap.empty((_SLOTS, _GPU_SLOT), "uint8")))
            self._stream = torch.Stream(self._slots[_GPU_SLOTS].device)
        self._bases = {memory: slots.data_ptr() for memory, slots in enumerate(self._slots)}
        self._bases[_POOL] = pool.start
        self._free = {memory: list(range(_SLOTS)) for memory in (_HOST_SLOTS, _GPU_SLOTS)}
        self._parcels: dict[int, Transfer] = {}  # that have not been taken, by the receiver

        self._context: int = 0
        self._serials = itertools.count()
        self._started: collections.deque[Transfer] = collections.deque()
        self._live: dict[int, Transfer] = {}  # all that the thread has taken on, by id
        self._unoffered: list[Transfer] = []
        self._offered: dict[int, Transfer] = {}  # by serial
        self._unmatched: list[Transfer] = []
        self._offers: list[_Offer] = []  # that no receive matches
        self._ungranted: list[Transfer] = []
        self._receiving: dict[tuple[int, int], Transfer] = {}  # by the sender and its serial
        # The thread sleeps until then even if the helper is done, which is likely to wait again.
        self._helped_until = array.array("q", [0])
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
        self._rings.ring_bell()

    def close(self, seconds: float) -> bool:
        """Returns whether what was under way has ended in time."""
        self._is_closing = True
        if self._thread:
            with contextlib.suppress(_failures.JobError):
                self._wake()
            self._thread.join(seconds)
        return not (self._thread and self._thread.is_alive())

    def drop_views(self) -> None:
        self._rings.drop_views()
        del self._slots

    def help_with(self, transfer: Transfer) -> None:
        """Waking the thread, and being woken by it, would take longer than a small message."""

        def work_briefly() -> None:
            known = moved = -1
            while not transfer.is_completed():
                if moved != transfer.moved:
                    moved, self._helped_until[0] = transfer.moved, time.monotonic_ns() + _HELP_NS
                elif time.monotonic_ns() > self._helped_until[0]:
                    return
                if known != (news := self._rings.news()) and not self._step():
                    known = news
                else:
                    self._rings.poll()

        if not transfer.is_completed():
            with waits_of_at_most(transfer.group.timeout):
                self._try_turn(work_briefly)

    def _serve(self) -> None:
        while True:
            self._has_news.wait()
            _core.sleep_until(self._helped_until.buffer_info()[0])
            if not self._try_turn(self._work_until_idle):
                time.sleep(_HELP_NS / 4e9)  # At the lock it would be woken after each message.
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
            known = self._rings.news()
            awaits_gpu = self._step()
            if not self._live and not self._started:
                return
            if awaits_gpu:
                time.sleep(20e-6)
            else:
                self._rings.await_news(known)

    def _step(self) -> bool:
        """Returns whether a transfer waits for its stream."""
        self._take_started()
        self._read_records()
        self._match()
        awaits_gpu = self._offer() | self._grant()
        self._rings.write_backlog()
        return awaits_gpu

    def _take_started(self) -> None:
        while self._started:
            transfer = self._started.popleft()
            self._live[id(transfer)] = transfer
            (self._unoffered if transfer.is_send else self._unmatched).append(transfer)

    def _finish(self, transfer: Transfer, error: BaseException | None = None) -> None:
        del self._live[id(transfer)]
        transfer.finish(error)

    def _read_records(self) -> None:
        for peer, (kind, serial, *rest) in self._rings.arrived():
            if kind == _GRANT:
                self._fill(self._offered[serial], *rest)
            elif kind == _FILLED:
                self._empty(self._receiving[peer, serial], *rest)
            elif kind == _TAKEN:
                self._finish(self._parcels.pop(peer))
            else:
                channel = rest[0], rest[1]
                self._offers.append(_Offer(peer, channel, serial, rest[2], kind == _PARCEL))

    def _parcel_place(self, sender: int) -> int:
        return sender * self._parcel_size << 2 | _PARCEL_SLOTS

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
            fits = send.part.tensor.is_cpu and send.nbytes <= self._parcel_size
            if fits and send.peer not in self._parcels:
                kind, self._parcels[send.peer] = _PARCEL, send
                self._put(send, 0, send.nbytes, self._parcel_place(self._rank))
            else:
                kind, self._offered[send.serial] = _OFFER, send
            self._rings.post(send.peer, kind, send.serial, *send.channel, send.nbytes)
        self._unoffered = waiting
        return bool(waiting)

    def _match(self) -> None:
        for receive in list(self._unmatched) if self._offers else ():
            for index, (peer, channel, serial, nbytes, is_parcel) in enumerate(self._offers):
                if channel != receive.channel or receive.peer not in (None, peer):
                    continue
                receive.peer, receive.serial, receive.is_parcel = peer, serial, is_parcel
                if nbytes != receive.nbytes:
                    raise ValueError(
                        f"{receive.describe()} expects {receive.nbytes} bytes, and gets {nbytes}"
                    )
                del self._offers[index]
                self._unmatched.remove(receive)
                if not is_parcel:
                    self._receiving[peer, serial] = receive
                self._ungranted.append(receive)
                break

    def _grant(self) -> bool:
        """Returns whether a receive waits for its stream."""
        awaits_gpu, waiting = False, []
        for receive in self._ungranted:
            is_ready = receive.is_ready()
            awaits_gpu |= not is_ready
            if is_ready and receive.is_parcel:
                self._take_parcel(receive)
            elif not (is_ready and self._grant_pieces(receive)):
                waiting.append(receive)
        self._ungranted = waiting
        return awaits_gpu

    def _take_parcel(self, receive: Transfer) -> None:
        assert receive.peer is not None
        self._copy_out(receive, 0, receive.nbytes, self._parcel_place(receive.peer))
        self._rings.post(receive.peer, _TAKEN, 0, 0, 0, 0, then=partial(self._finish, receive))

    def _grant_pieces(self, receive: Transfer) -> bool:
        """Returns whether all have found a place."""
        assert receive.peer is not None
        tensor = receive.part.tensor
        if tensor.data_ptr() in self._pool and is_flat(tensor):
            place = (tensor.data_ptr() - self._pool.start) << 2 | _POOL
            self._rings.post(receive.peer, _GRANT, receive.serial, 0, receive.nbytes, place)
            return True
        memory = _GPU_SLOTS if tensor.is_cuda else _HOST_SLOTS
        slot_size = self._slots[memory].shape[1]
        while self._free[memory]:
            place = self._free[memory].pop() * slot_size << 2 | memory
            size = min(slot_size, receive.nbytes - receive.granted)
            self._rings.post(receive.peer, _GRANT, receive.serial, receive.granted, size, place)
            receive.granted += size
            if receive.granted == receive.nbytes:
                return True
        return False

    def _await_copies(self, tensor: Tensor) -> None:
        if tensor.is_cuda:
            self._stream.synchronize()

    def _put(self, send: Transfer, start: int, size: int, place: int) -> None:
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

    def _fill(self, send: Transfer, start: int, size: int, place: int) -> None:
        assert send.peer is not None
        self._put(send, start, size, place)
        send.moved += size
        is_last = send.moved == send.nbytes
        then = partial(self._finish, self._offered.pop(send.serial)) if is_last else None
        self._rings.post(send.peer, _FILLED, send.serial, start, size, place, then=then)

    def _copy_out(self, receive: Transfer, start: int, size: int, place: int) -> None:
        tensor, memory, offset = receive.part.tensor, place & 3, place >> 2
        if is_flat(tensor):
            source = self._bases[memory] + offset
            _core.shmem_getmem(tensor.data_ptr() + start, source, size, self._pes[self._rank])
        else:
            piece = self._slots[memory].view(-1)[offset : offset + size].view(tensor.dtype)
            receive.part.write(start // tensor.itemsize, piece)
            self._await_copies(tensor)

    def _empty(self, receive: Transfer, start: int, size: int, place: int) -> None:
        assert receive.peer is not None
        if (memory := place & 3) != _POOL:
            self._copy_out(receive, start, size, place)
            self._free[memory].append((place >> 2) // self._slots[memory].shape[1])
            self._grant()  # The sender fills this slot again while the next is emptied.
        receive.moved += size
        if receive.moved == receive.nbytes:
            self._finish(self._receiving.pop((receive.peer, receive.serial)))
