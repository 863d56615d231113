"""Collectives and teams, against NumPy on the values that each PE is known to hold."""

from collections.abc import Iterator
from typing import Any

import numpy
import pytest
from views import Views, own_heap, ring

import slabshmem as shmem

Party = tuple[shmem.Team, list[int]]
MODELS: dict[str, numpy.ufunc] = {
    "sum": numpy.add,
    "prod": numpy.multiply,
    "min": numpy.minimum,
    "max": numpy.maximum,
    "and": numpy.bitwise_and,
    "or": numpy.bitwise_or,
    "xor": numpy.bitwise_xor,
}


@pytest.fixture(params=["world", "listed"])
def party(request: pytest.FixtureRequest) -> Iterator[Party]:
    """A team, and its PEs in the world's numbers."""
    n = shmem.n_pes()
    if request.param == "world":
        yield shmem.TEAM_WORLD, list(range(n))
        return
    pes = [*range(1, n), 0]
    team = shmem.Team(pes)
    yield team, pes
    shmem.barrier(team)
    team.destroy()


def values_of(pe: int, shape: Any, dtype: str = "int64") -> Any:
    """Small enough that sums and products of a few are exact in every type."""
    values = numpy.random.default_rng(pe).integers(-3, 4, shape)
    return (values + 1j * pe if "complex" in dtype else values).astype(dtype)


@pytest.mark.parametrize("count", [0, 1, 3000])
def test_moves_follow_their_definition(views: Views, party: Party, count: int) -> None:
    team, pes = party
    shape = len(pes), count
    everyones = numpy.stack([values_of(pe, shape) for pe in pes])
    source, dest = views.symmetric(everyones[team.my_pe()]), views.zeros(shape)
    shmem.broadcast(dest, source, len(pes) - 1, team=team)
    views.expect(dest, everyones[-1])
    shmem.barrier(team)
    shmem.all_gather(dest, source[0], team=team)
    views.expect(dest, everyones[:, 0])
    shmem.barrier(team)
    shmem.all_to_all(dest, source, team=team)
    views.expect(dest, everyones[:, team.my_pe()])
    shmem.barrier(team)
    shmem.reduce_scatter(dest[0], source, "max", team=team)
    views.expect(dest[0], everyones[:, team.my_pe()].max(axis=0))
    shmem.barrier(team)
    shmem.all_reduce(source, source, team=team)
    views.expect(source, everyones.sum(axis=0))


@pytest.mark.parametrize(
    ("dtype", "ops"),
    [
        *[(f"{sign}int{bits}", " ".join(MODELS)) for sign in ("", "u") for bits in (8, 16, 32, 64)],
        *[(f"float{bits}", "sum prod min max") for bits in (16, 32, 64)],
        *[(f"complex{bits}", "sum prod") for bits in (64, 128)],
        ("bool", "min max and or xor"),
    ],
)
def test_each_dtype_has_its_reductions_and_no_others(views: Views, dtype: str, ops: str) -> None:
    me, n, _, _ = ring()
    everyones = numpy.stack([values_of(pe, (n, 40), dtype) for pe in range(n)])
    source = views.symmetric(everyones[me])
    for op, model in MODELS.items():
        whole, part = views.zeros((n, 40), dtype), views.zeros(40, dtype)
        if op not in ops.split():
            with pytest.raises(TypeError, match=f"no {op} of {dtype}"):
                shmem.all_reduce(whole, source, op)
            continue
        shmem.all_reduce(whole, source, op)
        shmem.reduce_scatter(part, source, op)
        views.expect(whole, model.reduce(everyones, dtype=dtype))
        views.expect(part, model.reduce(everyones, dtype=dtype)[me])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64", "complex128"])
def test_an_average_is_the_sum_divided_by_the_size_of_the_team(views: Views, dtype: str) -> None:
    me, n, _, _ = ring()
    everyones = numpy.stack([n * values_of(pe, (n, 40), dtype) for pe in range(n)])
    means = sum(values_of(pe, (n, 40), dtype) for pe in range(n))
    source, part = views.symmetric(everyones[me]), views.zeros(40, dtype)
    shmem.all_reduce(source, source, "avg", team=shmem.TEAM_SELF)
    shmem.reduce_scatter(part, source, "avg")
    shmem.all_reduce(source, source, "avg")
    views.expect(part, numpy.asarray(means)[me])
    views.expect(source, means)


@pytest.mark.parametrize("dtype", ["int32", "uint8", "bool"])
def test_integers_have_no_average(dtype: str) -> None:
    array = shmem.zeros(1, dtype)
    with pytest.raises(TypeError, match=f"no avg of {dtype}"):
        shmem.all_reduce(array, array, "avg")


def test_bfloat16_sums(views: Views) -> None:
    if views.library != "torch":
        pytest.skip("only PyTorch has bfloat16")
    me, n, _, _ = ring()
    tensor = views.zeros(100, "bfloat16")
    tensor.fill_(me + 0.5)
    shmem.all_reduce(tensor, tensor)
    views.expect(tensor.float(), numpy.full(100, n * n / 2))


@pytest.mark.parametrize("count", [1, 100_003])
def test_gather_scatter_and_all_to_all_work_in_place(count: int) -> None:
    me, n = shmem.my_pe(), shmem.n_pes()
    whole = numpy.asarray(shmem.zeros((n, count), "int64"))
    pattern = numpy.arange(n * count).reshape(n, count) + 1
    whole[me] = pattern[me]
    shmem.all_gather(whole, whole[me])
    assert (whole == pattern).all()
    whole *= me + 1
    shmem.all_to_all(whole, whole)
    assert (whole == numpy.outer(numpy.arange(n) + 1, pattern[me])).all()
    whole[:] = pattern * (me + 1)
    shmem.reduce_scatter(whole[me], whole)
    assert (whole[me] == pattern[me] * n * (n + 1) // 2).all()


def test_bad_collectives_raise_on_every_pe() -> None:
    n = shmem.n_pes()
    x = numpy.asarray(shmem.zeros((4, n + 1)))
    with pytest.raises(ValueError, match="op is 'mean'"):
        shmem.all_reduce(x[0], x[1], "mean")
    with pytest.raises(ValueError, match="overlap"):
        shmem.all_reduce(x[0:2], x[1:3])
    with pytest.raises(ValueError, match=f"needs {n}"):
        shmem.all_gather(x[0], x[1, :1])
    with pytest.raises(ValueError, match="root is"):
        shmem.broadcast(x[0], x[1], n)
    with pytest.raises(ValueError, match="source is not symmetric"):
        shmem.all_reduce(x[0], numpy.ones(n + 1))
    with pytest.raises(TypeError, match="dest is of int64, and source of float64"):
        shmem.broadcast(x[0].view("int64"), x[1], 0)
    with pytest.raises(ValueError, match=f"dest has {n + 1} elements"):
        shmem.reduce_scatter(x[0], x[1, :n])
    with pytest.raises(TypeError, match="must be a Team"):
        shmem.all_reduce(x[0], x[1], team=None)  # type: ignore[arg-type]
    if n > 1:
        with pytest.raises(ValueError, match="no equal parts"):
            shmem.all_to_all(x[0], x[1])


def test_a_team_of_the_even_pes_has_its_own_numbers_and_heap() -> None:
    me, n, _, _ = ring()
    size = (n + 1) // 2
    evens = shmem.TEAM_WORLD.split_strided(0, 2, size)
    assert (evens is None) == (me % 2 == 1)
    if evens is None:
        return
    assert (evens.my_pe(), evens.n_pes()) == (me // 2, size)
    translated = [shmem.TEAM_WORLD.translate_pe(pe, evens) for pe in range(n)]
    assert translated == [None if pe % 2 else pe // 2 for pe in range(n)]
    with own_heap(team=evens) as heap:
        total = numpy.asarray(heap.empty(1, "int32"))
        total[0] = me
        shmem.all_reduce(total, total, team=evens)
        assert total[0] == sum(range(0, n, 2))
        del total
        with pytest.raises(ValueError, match="still has a heap"):
            evens.destroy()
    evens.destroy()
    with pytest.raises(ValueError, match="destroyed"):
        evens.sync()


def test_rows_and_columns() -> None:
    me, n, _, _ = ring()
    row, column = shmem.TEAM_WORLD.split_2d(2)
    assert (row.my_pe(), column.my_pe()) == (me % 2, me // 2)
    row.destroy()
    column.destroy()
    with pytest.raises(ValueError, match="no PEs of a team"):
        shmem.TEAM_WORLD.split_strided(0, 1, n + 1)
    with pytest.raises(ValueError, match="predefined"):
        shmem.TEAM_WORLD.destroy()
