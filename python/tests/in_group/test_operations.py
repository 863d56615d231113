"""Each operation, against Gloo or against the sum that each rank can compute for itself."""

import functools
import random
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import pytest
import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed import ReduceOp, get_rank, get_world_size

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

LAYOUTS: dict[str, Callable[[Tensor], Tensor]] = {
    "flat": lambda x: x,
    "transposed": lambda x: x.transpose(0, -1).contiguous().transpose(0, -1),
    "gaps": lambda x: torch.stack([x, x], -1)[..., 1],
    "unaligned": lambda x: torch.cat([x.new_zeros(1), x.flatten()])[1:].view(x.shape),
    "negated": lambda x: (-x)._neg_view(),
}


def values(rank: int, *shape: int, dtype: Any = torch.float32) -> Tensor:
    """Small whole numbers, so that every order of combining them gives the same bits."""
    generator = torch.Generator().manual_seed(rank)
    return torch.randint(0, 4, shape, generator=generator).to(dtype)


def of_all(*shape: int, dtype: Any = torch.float32) -> Tensor:
    return torch.stack([values(rank, *shape, dtype=dtype) for rank in range(get_world_size())])


def assert_equal(got: Any, expected: Any) -> None:
    torch.testing.assert_close(got, expected, rtol=0, atol=0, check_device=False)


def every_operation(group: Any, new: Callable[[int, int], Tensor], async_op: bool) -> list[Any]:
    """new(seed, rows) makes a tensor. Returns all the results."""
    me, n = get_rank(group), get_world_size(group)
    last = dist.get_global_rank(group, n - 1)
    results, works = [], []

    def call(function: Any, *tensors: Any, **options: Any) -> None:
        works.append(function(*tensors, group=group, async_op=async_op, **options))
        results.append(tensors)

    def one(rows: int = 2) -> Tensor:
        return new(len(results) * 100 + me, rows)

    def each() -> list[Tensor]:
        return [new(len(results) * 100 + me * n + rank, 2) for rank in range(n)]

    call(dist.broadcast, one(), src=last)
    call(dist.all_reduce, one())
    call(dist.all_reduce, one(), op=ReduceOp.MAX)
    call(dist.all_reduce_coalesced, [one(), one(3)])
    call(dist.reduce, one(), dst=last)
    if me != n - 1:
        results.pop()  # Gloo leaves partial sums there.
        results.append(())
    call(dist.all_gather, each(), one())
    call(dist.all_gather_into_tensor, one(2 * n), one())
    call(dist.all_gather_coalesced, [[tensor] for tensor in each()], [one()])
    call(dist.gather, one(), *([each()] if me == n - 1 else []), dst=last)
    call(dist.scatter, one(), *([each()] if me == n - 1 else []), src=last)
    call(dist.reduce_scatter, one(), each())
    call(dist.reduce_scatter_tensor, one(), one(2 * n), op=ReduceOp.MIN)
    call(dist.all_to_all_single, one(2 * n), one(2 * n))
    sent, got = [(2 * me + rank) % 3 for rank in range(n)], [(2 * r + me) % 3 for r in range(n)]
    call(
        dist.all_to_all_single,
        one(sum(got)),
        one(sum(sent)),
        output_split_sizes=got,
        input_split_sizes=sent,
    )
    call(dist.barrier)
    for work in reversed(works) if async_op else ():
        work.wait()
    return results


def compare_with_gloo(group: Any, gloo: Any, device: str, layout: str, *shape: int) -> None:
    expected = every_operation(gloo, lambda seed, rows: values(seed, rows, *shape), False)
    for async_op in False, True:
        got = every_operation(
            group,
            lambda seed, rows: LAYOUTS[layout](values(seed, rows, *shape).to(device)),
            async_op,
        )
        assert_equal(got, expected)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_operation_gives_gloos_results(gloo: Any, device: str, layout: str) -> None:
    compare_with_gloo(dist.group.WORLD, gloo, device, layout, 3, 37)


@pytest.mark.parametrize("shape", [(), (0,)])
def test_tiny_and_empty_tensors(gloo: Any, device: str, shape: tuple[int, ...]) -> None:
    if shape:
        every_operation(dist.group.WORLD, lambda _, rows: torch.ones(rows, 0, device=device), False)
    else:
        compare_with_gloo(dist.group.WORLD, gloo, device, "flat")


def test_ranks_may_differ_in_layout_over_many_pieces(
    gloo: Any, device: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    for name in "_HOST_PIECE", "_GPU_PIECE":
        monkeypatch.setattr(f"slabshmem.torch._tasks.{name}", 2000)
    compare_with_gloo(dist.group.WORLD, gloo, device, list(LAYOUTS)[get_rank() % 3], 7, 11, 13)


def test_a_large_tensor_with_gaps_needs_little_memory(gpu: str) -> None:
    tensor = torch.ones(1 << 27, 2, device=gpu)[:, 0]
    torch.cuda.reset_peak_memory_stats()
    dist.all_reduce(tensor)
    assert torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated() < 70 << 20
    assert (tensor == get_world_size()).all()


def test_large_tensors(device: str) -> None:
    me, n, count = get_rank(), get_world_size(), (5 << 20) // 2 + 3
    tensor = torch.arange(count, dtype=torch.int32, device=device)
    total, gathered = tensor + me, tensor.new_empty(n * count)
    dist.all_reduce(total)
    assert_equal(total, n * tensor + sum(range(n)))
    dist.all_gather_into_tensor(gathered, tensor + me)
    assert_equal(gathered, torch.cat([tensor + rank for rank in range(n)]))
    dist.reduce_scatter_tensor(total, gathered)
    assert_equal(total, n * (tensor + me))
    dist.broadcast(total, 1)
    assert_equal(total, n * (tensor + 1))


MODELS = {
    "SUM": torch.add,
    "PRODUCT": torch.mul,
    "MIN": torch.minimum,
    "MAX": torch.maximum,
    "BAND": torch.bitwise_and,
    "BOR": torch.bitwise_or,
    "BXOR": torch.bitwise_xor,
    "AVG": torch.add,
}
INTEGERS = ["int8", "uint8", "int16", "int32", "int64", "uint32"]
FLOATS = ["float16", "bfloat16", "float32", "float64", "float8_e4m3fn", "float8_e5m2"]


@pytest.mark.parametrize("name", ["bool", *INTEGERS, *FLOATS, "complex64"])
def test_every_reduction_of_every_dtype(device: str, name: str) -> None:
    me, n, dtype = get_rank(), get_world_size(), getattr(torch, name)
    given = of_all(n, 50, dtype=dtype)
    wide = given.long() if name in INTEGERS else given.double() if name in FLOATS else given
    for op, model in MODELS.items():
        tensor, part = given[me].to(device, copy=True), given.new_empty(50, device=device)
        if name == "complex64" and op not in ("SUM", "AVG"):
            continue
        if (name in FLOATS and op[0] == "B") or (name, op) == ("bool", "AVG"):
            with pytest.raises(TypeError, match="no "):
                dist.all_reduce(tensor, getattr(ReduceOp, op))
            continue
        expected = functools.reduce(model, wide)
        if op == "AVG":
            expected = expected // n if name in INTEGERS else expected / n
        dist.reduce_scatter_tensor(part, tensor.flatten(), getattr(ReduceOp, op))
        dist.all_reduce(tensor, getattr(ReduceOp, op))
        for got, wanted in (tensor, expected), (part, expected[me]):
            torch.testing.assert_close(got.cpu().to(wide.dtype), wanted.to(dtype).to(wide.dtype))


def test_a_premultiplied_sum(device: str) -> None:
    tensor = values(get_rank(), 9).to(device)
    dist.all_reduce(tensor, dist._make_nccl_premul_sum(0.5))
    assert_equal(tensor, of_all(9).sum(0) / 2)


def test_reduce_leaves_the_other_ranks_tensors_alone(device: str) -> None:
    tensor = values(get_rank(), 9).to(device)
    dist.reduce(tensor, 0)
    assert_equal(tensor, values(get_rank(), 9) if get_rank() else of_all(9).sum(0))


def test_lists_of_uneven_tensors(device: str) -> None:
    me, ranks = get_rank(), range(get_world_size())
    gathered = [torch.empty(rank, 2, device=device) for rank in ranks]
    dist.all_gather(gathered, values(me, me, 2).to(device))
    assert_equal(gathered, [values(rank, rank, 2) for rank in ranks])
    part = torch.empty(me, 2, device=device)
    dist.reduce_scatter(part, gathered)
    assert_equal(part, len(ranks) * values(me, me, 2))
    got = [torch.empty(3 * rank + me, device=device) for rank in ranks]
    dist.all_to_all(got, [values(me, 3 * me + rank).to(device) for rank in ranks])
    assert_equal(got, [values(rank, 3 * rank + me) for rank in ranks])


def test_a_sparse_sum(device: str) -> None:
    tensor = values(get_rank(), 6, 3).to_sparse(1).to(device)
    dist.all_reduce(tensor)
    assert_equal(tensor.to_dense(), of_all(6, 3).sum(0))


def test_parameters_and_inference_tensors_keep_their_versions(device: str) -> None:
    parameter = torch.nn.Parameter(torch.ones(2, 3, device=device).T)
    with torch.inference_mode():
        frozen = torch.ones(2, 3, device=device).T
    for tensor in parameter, frozen:
        dist.all_reduce(tensor, async_op=True).wait()
        assert (tensor == get_world_size()).all()
    assert parameter._version == 0


def test_objects() -> None:
    me, ranks = get_rank(), list(range(get_world_size()))
    texts: list[Any] = ["x" * 1000 * rank for rank in ranks]
    got: list[Any] = [None for _ in ranks]
    dist.all_gather_object(got, texts[me])
    assert got == texts
    got = [None for _ in ranks]
    dist.gather_object(texts[me], None if me else got)
    assert me or got == texts
    dist.broadcast_object_list(got)
    assert got == texts
    dist.scatter_object_list(got, None if me else texts)
    assert got[0] == texts[me]
    if me < 2:
        (dist.recv_object_list if me else dist.send_object_list)(got, 1 - me)
        assert got == texts


def test_a_coalescing_block(device: str) -> None:
    tensors = [torch.ones(size, device=device) for size in (1, 2, 3)]
    with dist._coalescing_manager(device=torch.device(device), async_ops=True) as block:
        for tensor in tensors:
            dist.all_reduce(tensor)
    block.wait()
    assert (torch.cat(tensors) == get_world_size()).all()


def test_bad_arguments_raise_and_the_group_goes_on(device: str) -> None:
    n, x = get_world_size(), torch.ones(2, device=device)
    with pytest.raises(TypeError, match="int32"):
        dist.all_gather_into_tensor(x.repeat(n).int(), x)
    with pytest.raises(ValueError, match=f"needs {2 * n}"):
        dist.all_gather_into_tensor(x, x)
    with pytest.raises(ValueError, match=f"for {n} ranks"):
        dist.all_gather([x], x)
    with pytest.raises(ValueError, match="split"):
        dist.all_to_all_single(x, x, [2] * n, [2] * n)
    with pytest.raises(ValueError, match="root"):
        dist.broadcast(x, n)
    with pytest.raises(ValueError, match="peer"):
        dist.isend(x, n)
    dist.all_reduce(x)
    assert (x == n).all()


@pytest.mark.parametrize("view", [slice(None), slice(4, None), slice(1, None, 3), slice(2, 5)])
def test_a_storage_must_reach_the_last_element(device: str, view: slice) -> None:
    n, end = get_world_size(), range(8)[view][-1] + 1
    for kept in 0, end - 1:
        short = torch.ones(8, device=device)[view]
        good = short.clone()
        short.untyped_storage().resize_(4 * kept)
        for call in (
            functools.partial(dist.all_reduce, short),
            functools.partial(dist.all_gather_into_tensor, good.repeat(n), short),
            functools.partial(dist.all_gather, [short] * n, good),
            functools.partial(dist.irecv, short, (get_rank() + 1) % n),
        ):
            with pytest.raises(TypeError, match="storage"):
                call()
    exact = torch.ones(8, device=device)[view]
    exact.untyped_storage().resize_(4 * end)
    dist.all_reduce(exact)
    assert (exact == n).all()


def test_an_asynchronous_call_returns_before_the_others_come(gloo: Any, device: str) -> None:
    tensor = torch.ones(1000, device=device)
    if get_rank():
        dist.barrier(gloo)
    work = dist.all_reduce(tensor, async_op=True)
    future = work.get_future()
    if not get_rank():
        assert not work.is_completed()
        with pytest.raises(RuntimeError, match="timed out"):
            work.wait(timedelta(seconds=0.01))
        dist.barrier(gloo)
    assert (future.then(lambda done: done.value()[0] + 1).wait() == get_world_size() + 1).all()


def test_an_asynchronous_call_ends_with_no_wait(device: str) -> None:
    work = dist.all_reduce(torch.ones(10, device=device), async_op=True)
    while not work.is_completed():
        time.sleep(0.001)
    assert (work.result()[0] == get_world_size()).all()


def test_a_callback_may_wait_for_a_later_call(device: str) -> None:
    def again(done: Any) -> Tensor:
        return dist.all_reduce(done.value()[0], async_op=True).get_future().wait()[0]

    future = dist.all_reduce(torch.ones(3, device=device), async_op=True).get_future()
    assert (future.then(again).wait() == get_world_size() ** 2).all()


def test_groups_of_any_ranks_overlap(device: str) -> None:
    me, n, chance = get_rank(), get_world_size(), random.Random(1)
    lists = [sorted(chance.sample(range(n), chance.randint(1, n))) for _ in range(40)]
    groups = [(ranks, dist.new_group(ranks)) for ranks in lists]
    own = [
        (ranks, group, torch.full((99,), 2.0**me, device=device))
        for ranks, group in groups
        if me in ranks
    ]
    for work in [dist.all_reduce(tensor, group=group, async_op=True) for _, group, tensor in own]:
        work.wait()
    for ranks, group, tensor in own:
        assert (tensor == sum(2**rank for rank in ranks)).all()
        dist.destroy_process_group(group)


def test_every_operation_in_a_group_that_leaves_out_a_rank(device: str) -> None:
    ranks = [rank for rank in range(get_world_size()) if rank != 1]
    ours, theirs = dist.new_group(ranks), dist.new_group(ranks, backend="gloo")
    if get_rank() in ranks:
        compare_with_gloo(ours, theirs, device, "flat", 5)


@pytest.mark.parametrize("layout", ["flat", "transposed"])
@pytest.mark.parametrize("rows", [0, 1, 1500])
def test_a_batch_around_a_ring(device: str, layout: str, rows: int) -> None:
    me, n = get_rank(), get_world_size()
    sent, got = (LAYOUTS[layout](values(seed, rows, 1001).to(device)) for seed in (me, n))
    batch = [dist.P2POp(dist.isend, sent, (me + 1) % n), dist.P2POp(dist.irecv, got, (me - 1) % n)]
    for work in dist.batch_isend_irecv(batch):
        work.wait()
    assert_equal(got, values((me - 1) % n, rows, 1001))


def test_messages_match_by_group_and_tag_and_keep_their_order(device: str) -> None:
    me, n, groups = get_rank(), get_world_size(), [None, dist.new_group()]
    keys = [(group, tag) for group in range(2) for tag in range(25)]
    works = [
        dist.isend(
            torch.tensor([group, tag, turn], device=device), (me + 1) % n, groups[group], tag
        )
        for turn in range(2)
        for group, tag in keys
    ]
    got = torch.empty(3, dtype=torch.int64, device=device)
    for group, tag in reversed(keys):
        for turn in range(2):
            dist.recv(got, (me - 1) % n, groups[group], tag)
            assert got.tolist() == [group, tag, turn]
    for work in works:
        work.wait()


@pytest.mark.parametrize("seed", range(3))
def test_random_messages_arrive_whole(device: str, seed: int) -> None:
    """All ranks follow one plan. The receives of tag 0 come last, so others overtake them."""
    me, n, plan, own = get_rank(), get_world_size(), random.Random(seed), random.Random(get_rank())
    works, results, late = [], [], []
    for number in range(150):
        sender, receiver = plan.sample(range(n), 2)
        tag, rows = plan.randrange(3), plan.choice([0, 1, 1, 50, 50, 8192, 8193, 140_000])
        if me not in (sender, receiver):
            continue
        expected = values(number, rows, 2)
        start = expected if me == sender else expected + 9
        layout, where = own.choice(list(LAYOUTS.values())), own.choice(["cpu", device])
        tensor = layout(start.to(where))
        if me == receiver:
            results.append((tensor, expected))
        if me == receiver and tag == 0:
            late.append((tensor, sender))
            continue
        call, peer = (dist.isend, receiver) if me == sender else (dist.irecv, sender)
        works.append(call(tensor, peer, tag=tag))
        if tag and own.random() < 0.5:
            works[-1].wait()
    for work in works + [dist.irecv(tensor, sender) for tensor, sender in late]:
        work.wait()
    for tensor, expected in results:
        assert_equal(tensor, expected)


@pytest.mark.parametrize("count", [1, 100_000])
def test_a_send_ends_only_with_its_receive_and_needs_no_wait(device: str, count: int) -> None:
    me, n = get_rank(), get_world_size()
    sent, got = values(me, count).to(device), torch.empty(count, device=device)
    works = [dist.isend(sent, (me + 1) % n)]
    with pytest.raises(RuntimeError, match="timed out"):
        works[0].wait(timedelta(seconds=0.05))
    dist.barrier()
    works.append(dist.irecv(got, (me - 1) % n))
    while not all(work.is_completed() for work in works):
        time.sleep(0.001)
    assert_equal(got, values((me - 1) % n, count))


def test_a_receive_from_any_rank_names_the_sender(device: str) -> None:
    tensor, others = torch.full((4,), get_rank(), device=device), range(1, get_world_size())
    if get_rank():
        dist.send(tensor, 0, tag=7)
    else:
        heard = sorted((dist.recv(tensor, tag=7), int(tensor[3])) for _ in others)
        assert heard == [(rank, rank) for rank in others]
    dist.barrier()


def test_calls_keep_the_order_of_their_streams(gpu: str) -> None:
    me, n = get_rank(), get_world_size()
    with torch.cuda.stream(torch.cuda.Stream()):
        tensors = [torch.zeros(1 << 20, device=gpu) for _ in range(4)]
        torch.cuda._sleep(50_000_000)
        for tensor in tensors:
            tensor += me + 1
        works = [dist.all_reduce(tensors[0], async_op=True), dist.isend(tensors[2], (me + 1) % n)]
        dist.all_reduce(tensors[1])
        works.append(dist.irecv(tensors[3], (me - 1) % n))
    for work in works:
        work.wait()
    assert (tensors[0] == sum(range(n + 1))).all() and (tensors[3] == (me - 1) % n + 1).all()
    torch.cuda.synchronize()
    assert_equal(tensors[1], tensors[0])


@pytest.mark.parametrize("lazily", ["_neg_view", "conj"])
def test_dropping_a_handle_leaves_its_tensor_alone(gpu: str, lazily: str) -> None:
    """PyTorch would resolve the sign on the current stream, and race with the collective."""
    tensor = getattr(torch.full((9,), 1 + 1j, device=gpu), lazily)()
    expected = tensor * get_world_size()
    work = dist.group.WORLD.allreduce([tensor])  # dist.all_reduce refuses a conjugate
    allocations = torch.cuda.memory_stats()["allocation.all.allocated"]
    del work
    assert torch.cuda.memory_stats()["allocation.all.allocated"] == allocations
    dist.barrier()
    assert_equal(tensor, expected)


@pytest.mark.parametrize("width", [300, 300_000])
@pytest.mark.parametrize("async_op", [False, True])
def test_a_graph_replays_collectives(gpu: str, async_op: bool, width: int) -> None:
    me, n = get_rank(), get_world_size()
    x, graph = torch.zeros(n, width, device=gpu), torch.cuda.CUDAGraph()
    total, gathered, swapped = x.clone(), list(x.repeat(n, 1, 1)), x.clone()
    with torch.cuda.graph(graph):
        total.copy_(x)
        works = [
            dist.all_reduce(total, async_op=async_op),
            dist.all_gather(gathered, x, async_op=async_op),
            dist.all_to_all_single(swapped, x, [1] * n, [1] * n, async_op=async_op),
        ]
        for work in filter(None, works):
            work.wait()
        with pytest.raises(RuntimeError, match="no send or receive"):
            dist.isend(x, 0)
    for turn in range(1, 4):
        given = turn * of_all(n, width)
        x.copy_(given[me])
        graph.replay()
        assert_equal([total, torch.stack(gathered), swapped], [given.sum(0), given, given[:, me]])
