"""Blocks go with their last view, in any order, and never while something still uses them."""

import os
import random
import threading
from typing import Any

import numpy
import pytest
from views import Views, own_heap, ring

import slabshmem as shmem
from slabshmem import _core
from slabshmem._blocks import Blocks
from slabshmem._streams import Stream


def blocks_after_settling(heap: shmem.Heap) -> int:
    """An allocation frees what all PEs have dropped. Its own block is not counted."""
    heap.empty(1)
    return heap.stats().blocks - (shmem.n_pes() > 1)


def test_100000_arrays_dropped_in_different_orders_keep_the_heap_small() -> None:
    order = random.Random(shmem.my_pe())
    with own_heap(strategy="dlmalloc") as heap:
        for _ in range(1000 if shmem.n_pes() <= 2 else 50):
            batch = [heap.empty(100) for _ in range(100)]
            order.shuffle(batch)
            while batch:
                batch.pop()
        assert blocks_after_settling(heap) == 0
        assert heap.stats().peak <= 2 * 100 * 800


@pytest.mark.parametrize("seed", range(3))
def test_arrays_are_symmetric_and_apart_whenever_each_pe_drops_them(
    views: Views, seed: int
) -> None:
    """A model knows which arrays each PE still holds. No new one may overlap any of those."""
    me, n, _, _ = ring()
    choices = random.Random(seed)
    with own_heap(views.memory, size=1 << 24) as heap:
        own: dict[range, Any] = {}
        held: list[list[range]] = [[] for _ in range(n)]
        offsets, lowest = [], numpy.asarray(shmem.zeros(300, "int64"))
        for _ in lowest:
            size = choices.choice([256, 256, 300, 4096])
            array = heap.empty(size, "uint8")
            start = array.address - heap._addresses.start
            new = range(start, start + size)
            assert not any(
                new.start < old.stop and old.start < new.stop for each in held for old in each
            )
            offsets.append(start)
            own[new] = views.view(array)
            own[new] += 1  # which keeps a GPU's stream busy
            del array
            drops_together = choices.random() < 0.5
            for pe, each in enumerate(held):
                each.append(new)
                while each and (drops_together or choices.random() < 0.6):
                    old = each.pop(choices.randrange(len(each)))
                    if pe == me:
                        del own[old]
        own.clear()
        lowest[:] = offsets
        shmem.all_reduce(lowest, lowest, "min")
        assert lowest.tolist() == offsets
        assert heap.stats().peak < 300 * 256


def test_a_block_stays_until_the_last_view_of_the_last_pe(views: Views) -> None:
    me, n, _, _ = ring()
    with own_heap(views.memory, size=1 << 22) as heap:
        view = views.view(heap.zeros(8, "int64"))[2:4]
        if me != n - 1:
            del view
        assert blocks_after_settling(heap) == 1
        with pytest.raises(BufferError, match=f"PE {n - 1} still has"):
            heap.close()
        with pytest.raises(BufferError, match=f"PE {n - 1} still has"):
            shmem.finalize()
        if me == n - 1:
            views.expect(view, [0, 0])
            del view
    with pytest.raises(ValueError, match="closed"):
        heap.empty(1)


def test_views_that_are_only_capsules_or_peers_keep_the_block() -> None:
    with own_heap() as heap:
        keepers = [
            heap.empty(1).__dlpack__(),
            heap.empty(1).__dlpack__(max_version=(1, 0)),
            shmem.peer(numpy.asarray(heap.empty(1)), shmem.my_pe()),
        ]
        while keepers:
            assert blocks_after_settling(heap) == len(keepers)
            keepers.pop()
        assert blocks_after_settling(heap) == 0


def test_a_peer_view_keeps_its_slab_open() -> None:
    with own_heap() as heap:
        slab = shmem.Slab(heap, size=1 << 21)
        view = shmem.peer(slab.array(), shmem.my_pe())
        with pytest.raises(BufferError):
            slab.close()
        del view


def test_other_threads_drop_arrays_during_allocations() -> None:
    with own_heap() as heap:
        arrays = [heap.empty(10) for _ in range(300)]

        def drop(share: list[Any]) -> None:
            while share:
                share.pop()
                heap.stats()

        threads = [threading.Thread(target=drop, args=[arrays[i::3]]) for i in range(3)]
        arrays.clear()
        for thread in threads:
            thread.start()
        for _ in range(100):
            heap.empty(10)
        for thread in threads:
            thread.join()
        assert blocks_after_settling(heap) == 0


def test_garbage_in_a_cycle_causes_neither_exhaustion_nor_buffer_error() -> None:
    with own_heap(size=1 << 20) as heap:
        for _ in range(2):
            cycle: list[Any] = [heap.empty(1 << 20, "uint8")]
            cycle.append(cycle)
            del cycle


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_frees_nothing_and_is_no_pe() -> None:
    with own_heap(team=shmem.TEAM_SELF) as heap:
        view = numpy.asarray(heap.empty(1 << 22, "uint8"))
        view[:] = 3
        child = os.fork()
        if child == 0:
            del view
            try:
                heap.stats()
            except RuntimeError:
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        assert view.min() == 3
        del view


class ManualStream:
    """Has the methods of a stream of CuPy, and finishes only when it is waited for."""

    ptr = 0
    done = False

    def record(self) -> "ManualStream":
        return self

    def synchronize(self) -> None:
        self.done = True


def test_a_dropped_block_waits_for_its_own_streams_only(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_core, "shmemi_stream_is_idle", lambda handle: False)
    with own_heap(team=shmem.TEAM_SELF) as heap:
        heap._blocks = Blocks(heap._handle, has_streams=True, keeps_spares=False)
        used, unused = heap.empty(100, "uint8"), heap.empty(100, "uint8")
        usage = _core.usage_at(used.address + 99)
        assert usage is not None
        assert _core.usage_at(used.address + 100) is None
        stream = ManualStream()
        usage.note(Stream(stream))
        del used, unused
        assert heap.stats().blocks == 1
        stream.synchronize()
        assert heap.stats().blocks == 0
