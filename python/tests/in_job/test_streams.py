"""Operations on GPU arrays take their turn on a stream."""

import numpy
import pytest
from views import Views, own_heap, ring

import slabshmem as shmem


@pytest.mark.parametrize("is_current", [True, False])
def test_operations_follow_the_work_before_them(gpu: Views, is_current: bool) -> None:
    me, n, left, right = ring()
    source, received, total = gpu.zeros(1000), gpu.zeros(1000), gpu.zeros(1000)
    stream = gpu.new_stream()
    with gpu.using(stream):
        gpu.delay()
        source += me + 1
    given = None if is_current else stream
    with gpu.using(stream if is_current else gpu.new_stream()):
        shmem.put(received, source, right, stream=given)
        shmem.barrier_all(stream=stream)
        shmem.all_reduce(total, received, stream=given)
    stream.synchronize()
    gpu.expect(received, numpy.full(1000, left + 1))
    gpu.expect(total, numpy.full(1000, n * (n + 1) // 2))


def test_a_graph_replays_puts_barriers_and_collectives(gpu: Views) -> None:
    me, n, left, right = ring()
    source, received, total = gpu.zeros(1000), gpu.zeros(1000), gpu.zeros(1000)

    def step() -> None:
        shmem.put(received, source, right)
        shmem.barrier_all()
        shmem.all_reduce(total, received)

    step()
    shmem.barrier_all()
    replay = gpu.capture(step)
    for turn in range(1, 4):
        source[...] = turn * (me + 1)
        replay()
        gpu.wait()
        gpu.expect(received, numpy.full(1000, turn * (left + 1)))
        gpu.expect(total, numpy.full(1000, turn * n * (n + 1) // 2))
        shmem.barrier_all()


@pytest.mark.parametrize("way", ["operation", "collective", "record_stream"])
def test_a_block_is_not_reused_while_a_stream_writes_to_it(gpu: Views, way: str) -> None:
    with own_heap("device", size=1 << 21) as heap:
        ones, stream = gpu.private(numpy.ones(1 << 18)), gpu.new_stream()
        doomed = gpu.view(heap.zeros(1 << 18))
        shmem.quiet()
        with gpu.using(stream):
            gpu.delay()
            if way == "operation":
                shmem.put(doomed, ones, shmem.my_pe())
            elif way == "collective":
                shmem.all_reduce(doomed, ones)
            else:
                doomed += 1
                shmem.record_stream(doomed, stream)
        del doomed
        reused = gpu.view(heap.zeros(1 << 18))
        stream.synchronize()
        gpu.expect(reused, numpy.zeros(1 << 18))
        del reused


@pytest.mark.parametrize("count", [1, 3000, 700_001])
def test_collectives_take_arrays_that_lie_in_no_heap(gpu: Views, count: int) -> None:
    me, n, _, _ = ring()
    everyones = numpy.random.default_rng(count).integers(-9, 9, (n, n, count))
    source, dest = gpu.private(everyones[me]), gpu.private(numpy.zeros((n, count), "int64"))
    shmem.broadcast(dest, source, n - 1)
    gpu.expect(dest, everyones[-1])
    shmem.all_gather(dest, source[0])
    gpu.expect(dest, everyones[:, 0])
    shmem.all_to_all(dest, source)
    gpu.expect(dest, everyones[:, me])
    shmem.reduce_scatter(dest[0], source)
    gpu.expect(dest[0], everyones[:, me].sum(axis=0))
    shmem.all_reduce(source, source)
    gpu.expect(source, everyones.sum(axis=0))


def test_each_pe_may_reduce_its_own_part_of_an_array(gpu: Views) -> None:
    me, n, _, _ = ring()
    source, dest = gpu.symmetric(numpy.full((n, 1024), me + 1)), gpu.zeros((n, 1024))
    shmem.all_reduce(dest[me], source[me])
    gpu.expect(dest, numpy.outer(numpy.arange(n) == me, numpy.full(1024, n * (n + 1) // 2)))


def test_collectives_from_two_streams_run_in_the_order_of_their_calls(gpu: Views) -> None:
    me, n, _, _ = ring()
    values = numpy.outer([1, 1000], numpy.ones(32, "int64"))
    sources, dests = gpu.symmetric(values), gpu.zeros((2, 32))
    streams = gpu.new_stream(), gpu.new_stream()
    with gpu.using(streams[me % 2]):  # Neighbours are late on different streams.
        gpu.delay()
    for i, stream in enumerate(streams):
        with gpu.using(stream):
            shmem.all_reduce(dests[i], sources[i])
    for stream in streams:
        stream.synchronize()
    gpu.expect(dests, n * values)


def test_numpy_refuses_device_memory(gpu: Views) -> None:
    with pytest.raises(TypeError, match="NumPy cannot view"):
        numpy.asarray(shmem.zeros(1, memory=gpu.memory))
