"""Puts, gets, signals, waits and atomics."""

import threading
from collections.abc import Callable
from typing import Any

import numpy
import pytest
from views import Views, own_heap, ring

import slabshmem as shmem


def test_put_and_get_move_exactly_a_view(views: Views) -> None:
    me, _, left, right = ring()
    rows = views.zeros((3, 4))
    shmem.put(rows[1], views.private(numpy.arange(4) + 10 * me), right)
    shmem.put(rows[2, :0], rows[0, :0], right)
    shmem.barrier_all()
    views.expect(rows, [[0] * 4, numpy.arange(4) + 10 * left, [0] * 4])
    fetched = views.private([0, 0])
    shmem.get(fetched, rows[1, 2:], right)
    views.expect(fetched, [10 * me + 2, 10 * me + 3])


def test_any_host_buffer_is_a_source_and_a_destination(views: Views) -> None:
    me, _, _, right = ring()
    array = shmem.zeros(3, "uint8", memory=views.memory)
    shmem.put(array, bytes([me, 2, 3]), right)
    shmem.quiet()
    fetched = bytearray(3)
    shmem.get(fetched, views.view(array), right)
    assert list(fetched) == [me, 2, 3]


def test_peer_is_a_view_of_the_same_kind(views: Views) -> None:
    me, _, left, right = ring()
    rows = views.zeros((2, 2))
    theirs = shmem.peer(rows[1], right)
    if theirs is None:
        assert views.memory == "managed" or shmem.TEAM_SHARED.n_pes() < shmem.n_pes()
        pytest.skip("loads do not reach the neighbour")
    assert type(theirs) is type(rows)
    theirs[1] = me + 1
    shmem.barrier_all()
    views.expect(rows, [[0, 0], [0, left + 1]])


def test_a_signal_follows_its_data(views: Views) -> None:
    me, _, left, right = ring()
    data, signal = views.zeros(1000), views.zeros(1)
    source = views.private(numpy.full(1000, me + 1))
    shmem.put_signal(data, source, signal, 5, shmem.SIGNAL_SET, right)
    shmem.fence()
    shmem.signal_add(signal, 2, right)
    shmem.wait_until(signal, shmem.CMP_EQ, 7)
    views.expect(data, numpy.full(1000, left + 1))
    assert shmem.signal_fetch(signal) == 7
    shmem.barrier_all()
    shmem.signal_set(signal, -1, right)
    shmem.wait_until(signal, "<", 0)
    views.expect(signal, [-1])


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_atomics_and_tests_follow_a_model(dtype: str) -> None:
    _, _, _, right = ring()
    words = numpy.asarray(shmem.zeros(3, dtype))
    word, lowest, highest = words[1:2], int(numpy.iinfo(dtype).min), int(numpy.iinfo(dtype).max)
    shmem.atomic_set(word, highest, right)
    shmem.fence()
    assert shmem.atomic_fetch_inc(word, right) == highest
    assert shmem.atomic_compare_swap(word, 1, 2, right) == lowest
    assert shmem.atomic_compare_swap(word, lowest, 0b1100, right) == lowest
    assert shmem.atomic_fetch_and(word, 0b0110, right) == 0b1100
    assert shmem.atomic_fetch_or(word, 0b0101, right) == 0b0100
    assert shmem.atomic_fetch_xor(word, 0b0011, right) == 0b0101
    for update, value, expected in [
        (shmem.atomic_add, 1, 7),
        (shmem.atomic_and, 13, 5),
        (shmem.atomic_or, 9, 13),
        (shmem.atomic_xor, 5, 8),
    ]:
        update(word, value, right)
        shmem.fence()
        assert shmem.atomic_fetch(word, right) == expected
    assert shmem.atomic_swap(word, lowest + 1, right) == 8
    shmem.barrier_all()
    assert words.tolist() == [0, lowest + 1, 0]
    holding = [cmp for cmp in ["==", "!=", ">", ">=", "<", "<="] if shmem.test(word, cmp, highest)]
    assert holding == ["!=", "<", "<="]


def test_atomics_of_all_pes_add_up(views: Views) -> None:
    _, n, _, right = ring()
    counter, real = views.zeros(1, "int32"), views.symmetric(numpy.array([0.5], "float32"))
    for _ in range(10):
        shmem.atomic_inc(counter, 0)
    assert shmem.atomic_swap(real, -2.25, right) == 0.5
    shmem.barrier_all()
    assert shmem.atomic_fetch(counter, 0) == 10 * n
    views.expect(real, [-2.25])


def test_a_waiting_thread_lets_others_run() -> None:
    word = shmem.zeros(1, "int64")
    timer = threading.Timer(0.05, shmem.atomic_set, [word, 1, shmem.my_pe()])
    timer.start()
    shmem.wait_until(word, "==", 1)
    timer.join()
    assert numpy.asarray(word)[0] == 1


ONES = numpy.ones(4, "int64")
MISUSES: list[tuple[type[Exception], str, Callable[[Any], object]]] = [
    (ValueError, "no PE -1", lambda x: shmem.put(x[0], ONES, -1)),
    (ValueError, "no PE", lambda x: shmem.get(ONES, x[0], shmem.n_pes())),
    (ValueError, "no PE", lambda x: shmem.atomic_inc(x[0, :1], 1 << 32)),
    (ValueError, "no PE", lambda x: shmem.peer(x, 1 << 70)),
    (TypeError, "integer", lambda x: shmem.put(x[0], ONES, "0")),  # type: ignore[arg-type]
    (TypeError, "int64.*float64", lambda x: shmem.put(x[0], numpy.ones(4), 0)),
    (TypeError, "dtype", lambda x: shmem.put(x[0], ONES.astype(">i8"), 0)),
    (TypeError, "dtype", lambda x: shmem.put(x[0], ONES.astype(object), 0)),
    (TypeError, "must be an array", lambda x: shmem.put(x[0], [1, 2, 3, 4], 0)),
    (ValueError, "3 elements", lambda x: shmem.put(x[0, :3], ONES, 0)),
    (ValueError, "dest is not symmetric", lambda x: shmem.put(ONES, x[0], 0)),
    (ValueError, "source is not symmetric", lambda x: shmem.get(x[0], ONES, 0)),
    (ValueError, "dest is not contiguous", lambda x: shmem.put(x[:, 0], ONES, 0)),
    (ValueError, "source is not contiguous", lambda x: shmem.put(x[0], ONES[::-1], 0)),
    (ValueError, "read-only", lambda x: shmem.get(bytes(32), x[0], 0)),
    (ValueError, "must have one", lambda x: shmem.atomic_inc(x[0], 0)),
    (ValueError, "out of range", lambda x: shmem.atomic_add(x[0, :1], 1 << 63, 0)),
    (TypeError, "no value", lambda x: shmem.atomic_set(x[0, :1], 0.5, 0)),
    (ValueError, "cmp is", lambda x: shmem.wait_until(x[0, :1], "=", 0)),
    (ValueError, "op is", lambda x: shmem.put_signal(x[0], ONES, x[1, :1], 1, "or", 0)),
    (TypeError, "stream must be", lambda x: shmem.put(x[0], ONES, 0, stream=7)),
]


@pytest.mark.parametrize(("error", "message", "misuse"), MISUSES)
def test_misuse_raises_and_changes_nothing(
    views: Views, error: type[Exception], message: str, misuse: Callable[[Any], object]
) -> None:
    square = views.zeros((4, 4))
    with pytest.raises(error, match=message):
        misuse(square)
    shmem.barrier_all()
    views.expect(square, numpy.zeros((4, 4)))


def test_atomics_refuse_unfit_elements() -> None:
    raw = numpy.asarray(shmem.zeros(16, "uint8"))
    with pytest.raises(ValueError, match="not aligned"):
        shmem.atomic_inc(raw[1:9].view("int64"), 0)
    with pytest.raises(TypeError, match="is of uint8"):
        shmem.atomic_inc(raw[:1], 0)
    with pytest.raises(ValueError, match=r"x\[0:1\]"):
        shmem.atomic_inc(raw.view("int64")[0], 0)


def test_memory_of_a_smaller_team_is_no_target_for_others() -> None:
    me, n, _, right = ring()
    if n == 1:
        pytest.skip("needs two PEs")
    with own_heap(team=shmem.TEAM_SELF) as heap:
        shmem.put(heap.empty(4, "int64"), ONES, me)
        with pytest.raises(ValueError, match="not symmetric"):
            shmem.put(heap.empty(4, "int64"), ONES, right)
        with pytest.raises(ValueError, match="not symmetric"):
            shmem.all_reduce(heap.empty(4), shmem.empty(4))
