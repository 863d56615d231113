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


@pytest.mark.parametrize("way", ["operation", "record_stream"])
def test_a_block_is_not_reused_while_a_stream_writes_to_it(gpu: Views, way: str) -> None:
    with own_heap("device", size=1 << 21) as heap:
        ones, stream = gpu.private(numpy.ones(1 << 18)), gpu.new_stream()
        doomed = gpu.view(heap.zeros(1 << 18))
        shmem.quiet()
        with gpu.using(stream):
            gpu.delay()
            if way == "operation":
                shmem.put(doomed, ones, shmem.my_pe())
            else:
                doomed += 1
                shmem.record_stream(doomed, stream)
        del doomed
        reused = gpu.view(heap.zeros(1 << 18))
        stream.synchronize()
        gpu.expect(reused, numpy.zeros(1 << 18))
        del reused


def test_numpy_refuses_device_memory(gpu: Views) -> None:
    with pytest.raises(TypeError, match="NumPy cannot view"):
        numpy.asarray(shmem.zeros(1, memory=gpu.memory))
