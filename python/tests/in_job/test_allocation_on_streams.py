"""Arrays that come and go while the GPU lags, and inside captures."""

import gc
import time
from typing import Any

import numpy
import pytest
from views import Views, own_heap, ring

import slabshmem as shmem
from slabshmem import _core

CUDA = 2  # DLPack's number
COUNT = 1 << 16
NBYTES = 8 * COUNT


def warm_up(gpu: Views, heap: shmem.Heap) -> None:
    """A kernel's first launch may wait for the stream."""
    for view in gpu.view(heap.zeros(COUNT, "int64")), gpu.view(heap.zeros(COUNT, "int64")):
        view[...] = 1
        view += 1
        view += view
    gpu.delay()
    shmem.barrier_all()


@pytest.mark.parametrize("shrinks", [False, True])
def test_a_loop_reuses_its_block_and_waits_for_no_stream(gpu: Views, shrinks: bool) -> None:
    with own_heap("device") as heap:
        warm_up(gpu, heap)
        total = gpu.private(numpy.zeros(1000, "int64"))
        gpu.delay()
        for turn in range(50):
            view = gpu.view(heap.zeros(COUNT - 8 * turn * shrinks, "int64"))
            view += turn
            total += view[-1000:]
            del view
        assert gpu.is_busy()
        assert heap.stats().peak <= 2 * NBYTES
        gpu.expect(total, numpy.full(1000, sum(range(50))))


@pytest.mark.parametrize("is_on_new_stream", [False, True])
def test_a_late_put_to_a_dropped_array_does_not_reach_the_next(
    gpu: Views, is_on_new_stream: bool
) -> None:
    me, _, _, right = ring()
    with own_heap("device") as heap:
        warm_up(gpu, heap)
        sevens, copy = gpu.private(numpy.full(COUNT, 7)), gpu.private(numpy.ones(COUNT, "int64"))
        stream = gpu.new_stream() if is_on_new_stream else None
        old = gpu.view(heap.zeros(COUNT, "int64"))
        address = heap_address(old)
        if me == 0:
            gpu.delay()
            shmem.put(old, sevens, right)
        del old
        new = gpu.view(heap.zeros(COUNT, "int64"))
        shmem.get(copy, new, right, stream=stream)
        assert heap_address(new) == address
        shmem.barrier_all()
        if stream:
            stream.synchronize()
        gpu.expect(new, numpy.zeros(COUNT))
        gpu.expect(copy, numpy.zeros(COUNT))
        del new


def heap_address(view: Any) -> int:
    return int(view.data_ptr() if hasattr(view, "data_ptr") else view.data.ptr)


def test_a_new_signal_does_not_show_the_value_of_an_old_one(gpu: Views) -> None:
    with own_heap("device") as heap:
        old = gpu.view(heap.zeros(1, "int64"))
        old += 5
        gpu.wait()
        gpu.delay()
        del old
        assert shmem.test(heap.zeros(1, "int64"), "==", 0)


def test_an_allocation_does_not_hold_up_the_signal_that_a_stream_waits_for(gpu: Views) -> None:
    me, n, _, _ = ring()
    with own_heap("device") as heap:
        signal = gpu.view(heap.zeros(1, "int64"))
        heap.empty(COUNT)
        if me:
            shmem.wait_until(signal, "==", 1)
        heap.empty(COUNT)
        for pe in range(n) if me == 0 else ():
            shmem.signal_set(signal, 1, pe)
        shmem.barrier_all()
        gpu.expect(signal, [1])
        del signal


def test_a_replay_zeroes_again_and_temporaries_share_a_block(gpu: Views) -> None:
    me, _, left, right = ring()
    with own_heap("device") as heap:
        warm_up(gpu, heap)
        total, own = gpu.zeros(COUNT), gpu.private(numpy.full(COUNT // 2, me + 1))

        def step() -> None:
            nonlocal total
            total[...] = 0
            for _ in range(5):
                view = gpu.view(heap.zeros(COUNT, "int64"))
                shmem.put(view[: COUNT // 2], own, right)
                shmem.barrier_all()
                view += 1
                total += view
                del view
                heap.stats()

        step()
        shmem.barrier_all()
        heap.stats()
        replay = gpu.capture(step)
        for _ in range(3):
            replay()
            gpu.wait()
            gpu.expect(total, numpy.repeat([5 * (left + 2), 5], COUNT // 2))
        assert heap.stats().peak <= 3 * NBYTES


@pytest.mark.parametrize("is_made_before", [False, True])
def test_a_graph_keeps_its_blocks_until_it_goes(gpu: Views, is_made_before: bool) -> None:
    with own_heap("device") as heap:
        warm_up(gpu, heap)
        ones = gpu.private(numpy.ones(COUNT, "int64"))
        earlier = [gpu.view(heap.empty(COUNT, "int64"))] if is_made_before else []

        def step() -> None:
            view = earlier.pop() if earlier else gpu.view(heap.empty(COUNT, "int64"))
            shmem.all_reduce(view, ones)

        replay = gpu.capture(step)
        later = [gpu.view(heap.zeros(COUNT, "int64")) for _ in range(3)]
        replay()
        gpu.wait()
        while later:
            gpu.expect(later.pop(), numpy.zeros(COUNT))

        def count_blocks() -> int:
            """The most on any PE, but for one that finds out what all have dropped."""
            heap.stats()
            probe = heap.empty(1)
            counts = numpy.asarray(shmem.zeros(1, "int64"))
            counts[0] = heap.stats().blocks - probe.size
            shmem.all_reduce(counts, counts, "max")
            return int(counts[0])

        assert count_blocks() == 1
        del replay
        gc.collect()
        if _core.GPU_DEVICE_TYPE == CUDA:  # A thread of CUDA's tells of the end, a little later.
            for _ in range(500):
                if not count_blocks():
                    break
                time.sleep(0.01)
            assert count_blocks() == 0


def test_pes_that_disagree_on_capturing_all_raise(gpu: Views) -> None:
    if shmem.n_pes() == 1:
        pytest.skip("it takes two to disagree")
    view = gpu.zeros(1)

    def step() -> None:
        view[...] = 1
        with pytest.raises(ValueError, match="capture a graph"):
            shmem.empty(1, memory="device")

    if shmem.my_pe() == 0:
        gpu.capture(step)
    else:
        step()
