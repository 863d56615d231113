"""The stash, which needs no job. The model of a restored tensor is a slice and zeros."""

import gc
import random
from collections.abc import Callable
from typing import Any

import pytest

torch = pytest.importorskip("torch")
from slabshmem.torch import Stash  # noqa: E402

MIB = 1 << 20
on_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def noise(*shape: int) -> Any:
    return torch.randint(1, 255, shape, dtype=torch.uint8, device="cuda")


def count(rows: int, dtype: Any = torch.int64) -> Any:
    return torch.tensor([rows], dtype=dtype, device="cuda")


def head(x: Any, rows: int) -> Any:
    return torch.cat((x[:rows], torch.zeros_like(x[rows:])))


def capture(work: Callable[[], Any]) -> tuple[Any, Any]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work()
    return graph, result


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_it_says_so() -> None:
    with pytest.raises(RuntimeError, match="needs a GPU"):
        Stash()


@on_gpu
def test_random_tensors_come_back_in_any_order() -> None:
    dice, stashes, saved = random.Random(1), (Stash(), Stash(limit=512 * MIB)), []
    for _ in range(300):
        rows, width = dice.choice((0, 1, 7, 300, 2000)), dice.choice((1, 3, 16, 1001, 8192))
        skip, live = dice.choice((0, 0, 1, 8)), dice.randint(-1, rows + 1)
        x, stash = noise(skip + rows * width)[skip:].view(rows, width), dice.choice(stashes)
        dtype = dice.choice((torch.int16, torch.int32, torch.int64))
        saved.append((stash, stash.save(x, count(live, dtype)), x.clone(), max(live, 0)))
        x.zero_()
        while saved and dice.random() < 0.48:
            stash, handle, x, live = saved.pop(dice.randrange(len(saved)))
            out = torch.full((skip + x.numel() + 32,), 255, dtype=torch.uint8, device="cuda")
            expected = out.clone()
            expected[skip:][: x[:live].numel()] = x[:live].flatten()
            stash.restore(handle, out[skip:-32].view(x.shape), keep=True, zero_tail=False)
            assert torch.equal(out, expected)
            assert torch.equal(stash.restore(handle), head(x, live))
    saved.clear()
    assert [stash.stats().used for stash in stashes] == [0, 0]


@on_gpu
@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "int64", "complex128"])
def test_a_capacity_keeps_a_share_in_whole_elements(dtype: str) -> None:
    stash, x = Stash(), noise(16 * 100_003).view(getattr(torch, dtype))
    for rows, capacity in (1, 3), (96, 97), (5, 5), (0, 9):
        y = stash.restore(stash.save(x, count(rows), capacity=capacity))
        live = -(-len(x) * rows // capacity) * x.itemsize
        assert (y.dtype, y.shape) == (x.dtype, x.shape)
        assert torch.equal(y.view(torch.uint8), head(x.view(torch.uint8), live))


@on_gpu
def test_it_grows_in_replays_and_does_not_fragment() -> None:
    dice, stash, x = random.Random(2), Stash(), noise(8192, 14336)
    rows = torch.zeros(16, dtype=torch.int32, device="cuda")

    def step() -> Any:
        handles = [stash.save(x, each) for each in rows]
        order = dice.sample(range(16), 16)
        wrong = []
        for i in order:
            is_live = torch.arange(len(x), device="cuda")[:, None] < rows[i]
            wrong.append((stash.restore(handles[i]) != x * is_live).any())
        return torch.stack(wrong).any()

    graph, is_wrong = capture(step)
    peak = 0
    for _ in range(30):
        counts = [min(int(dice.lognormvariate(7.5, 1)), len(x)) for _ in rows]
        peak = max(peak, sum(counts) * x.shape[1])
        rows.copy_(torch.tensor(counts))
        graph.replay()
        assert not is_wrong
    stats = stash.stats()
    assert stats.used == 0
    assert peak <= stats.committed <= 1.1 * peak + 64 * MIB
    assert stash.trim() >= peak
    graph.replay()
    assert not is_wrong


@on_gpu
def test_a_replayed_save_replaces_what_its_handle_holds() -> None:
    stash, x, rows = Stash(), noise(1024, 65536), count(0)
    graph, handle = capture(lambda: stash.save(x, rows))
    for live in 1024, 10, 600, 0, 2:
        rows.fill_(live)
        x.random_()
        graph.replay()
        assert stash.stats().used == live * 65536
        assert torch.equal(stash.restore(handle, keep=live != 600), head(x, live))
    stash.reset()
    graph.replay()
    assert torch.equal(stash.restore(handle), head(x, 2))
    assert stash.stats().used == 0


@on_gpu
def test_a_restore_waits_for_a_save_on_another_stream() -> None:
    stash, x, rows, side = Stash(), noise(512, 4096), count(300), torch.cuda.Stream()

    def across() -> Any:
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            torch.cuda._sleep(1 << 24)
            handle = stash.save(x, rows)
        return stash.restore(handle)

    assert torch.equal(across(), head(x, 300))
    graph, y = capture(across)
    rows.fill_(77)
    graph.replay()
    assert torch.equal(y, head(x, 77))


@on_gpu
def test_streams_that_save_and_restore_at_once_keep_their_own_chunks() -> None:
    stash, streams = Stash(), [torch.cuda.Stream() for _ in range(4)]
    sources, rows = noise(4, 96, 32768), torch.zeros(4, 24, dtype=torch.int64, device="cuda")
    results = torch.empty(4, 24, 96, 32768, dtype=torch.uint8, device="cuda")

    def work() -> None:
        for stream, x, counts, outs in zip(streams, sources, rows, results, strict=True):
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                for live, out in zip(counts, outs, strict=True):
                    stash.restore(stash.save(x, live), out)
        for stream in streams:
            torch.cuda.current_stream().wait_stream(stream)

    graph, _ = capture(work)
    torch.manual_seed(3)
    for turn in range(40):
        rows.random_(97)
        graph.replay()
        is_live = torch.arange(96, device="cuda") < rows[..., None]
        assert torch.equal(results, sources[:, None] * is_live[..., None])
        if turn % 2:
            stash.trim()
            assert stash.stats().blocks == 0


@on_gpu
def test_at_the_limit_only_the_handle_without_room_is_lost() -> None:
    stash, x = Stash(limit=32 * MIB), noise(64, MIB)
    first, second = count(8), count(64)
    graph, (kept, lost) = capture(
        lambda: [stash.restore(each) for each in [stash.save(x, first), stash.save(x, second)]]
    )
    earlier = stash.save(x, first)
    graph.replay()
    assert stash.overflowed
    assert torch.equal(kept, head(x, 8))
    assert (lost == 255).all()
    with pytest.raises(MemoryError, match="reset"):
        stash.save(x, first)
    with pytest.raises(MemoryError, match="reset"):
        stash.restore(earlier)
    with pytest.raises(MemoryError, match="limit"):
        stash.reserve(33 * MIB)

    stash.reset()
    with pytest.raises(ValueError, match="reset"):
        stash.restore(earlier)
    del earlier
    second.fill_(24)
    graph.replay()
    assert not stash.overflowed
    assert torch.equal(lost, head(x, 24))
    assert stash.stats().used == 0


@on_gpu
def test_saved_tensors_give_the_same_gradients_and_are_freed() -> None:
    stash, rows = Stash(), count(100)
    x = head(torch.randn(256, 64, device="cuda"), 100)
    weight = torch.randn(64, 128, device="cuda", requires_grad=True)

    def loss() -> Any:
        first, second = (x @ weight).chunk(2, dim=1)
        return (first.tanh() * second).sum()

    (expected,) = torch.autograd.grad(loss(), weight)
    with stash.saved_tensors(rows, lambda tensor: len(tensor) == 256):
        used, unused = loss(), loss()
    for retains in True, False:
        assert stash.stats().blocks > 0
        assert torch.equal(torch.autograd.grad(used, weight, retain_graph=retains)[0], expected)
    del unused
    assert stash.stats().blocks == 0

    with stash.saved_tensors(rows, lambda _: False):
        stale = loss()
    x.mul_(2)
    with pytest.raises(RuntimeError, match="inplace"):
        stale.backward()


@on_gpu
def test_a_dropped_stash_gives_its_memory_back_even_from_a_capture() -> None:
    x, rows, stashes = noise(16), count(1), [Stash()]
    flag, address = stashes[0].overflowed, stashes[0]._slab.words[0]
    stashes[0].restore(stashes[0].save(x, rows))
    graph, y = capture(lambda: (stashes.pop() is None, gc.collect(), x + 1)[-1])
    graph.replay()
    assert torch.equal(y, x + 1)
    assert not flag
    from slabshmem.torch._stash import _unclosed

    assert [slab.words[0] for slab, _, _ in _unclosed].count(address) == 1
    Stash()
    assert not _unclosed


@on_gpu
def test_bad_input_is_refused_and_loses_nothing() -> None:
    stash, x, rows = Stash(), noise(8, 8), count(3)
    handle = stash.save(x, rows)
    refusals: list[tuple[type[Exception], str, Callable[[], object]]] = [
        (ValueError, "limit", lambda: Stash(limit=0)),
        (TypeError, "tensor", lambda: stash.save(x, 3)),
        (TypeError, "integer", lambda: stash.save(x, rows.float())),
        (ValueError, "cpu", lambda: stash.save(x, rows.cpu())),
        (ValueError, "must have one", lambda: stash.save(x, rows.repeat(2))),
        (ValueError, "contiguous", lambda: stash.save(x.t(), rows)),
        (ValueError, "no rows", lambda: stash.save(x[0, 0], rows)),
        (ValueError, "capacity", lambda: stash.save(x, rows, capacity=0)),
        (ValueError, "shape", lambda: stash.restore(handle, x[:4])),
        (TypeError, "float32", lambda: stash.restore(handle, x.float())),
        (ValueError, "another stash", lambda: Stash().restore(handle)),
    ]
    for kind, text, call in refusals:
        with pytest.raises(kind, match=text):
            call()
    assert torch.equal(stash.restore(handle), head(x, 3))
    with pytest.raises(ValueError, match="restored"):
        stash.restore(handle)
