"""What a tensor has beyond its bytes: lazy signs, storage, subclasses and autograd."""

import gc
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from typing import Any

import pytest
from views import own_heap, ring

import slabshmem as shmem

torch = pytest.importorskip("torch")


def symmetric(count: int, value: float = 0, dtype: str = "float32") -> Any:
    tensor = torch.from_dlpack(shmem.zeros(count, dtype)).fill_(value)
    shmem.barrier_all()
    return tensor


def shrunk(tensor: Any, nbytes: int) -> Any:
    tensor.untyped_storage().resize_(nbytes)
    return tensor


class Wrapper(torch.Tensor):  # type: ignore[name-defined,misc]
    @classmethod
    def __torch_dispatch__(cls, *arguments: Any, **options: Any) -> Any:
        raise NotImplementedError


class Plain(torch.Tensor):  # type: ignore[name-defined,misc]
    pass


UNFIT: dict[str, Callable[[], Any]] = {
    "conjugated": lambda: torch.ones(1, dtype=torch.complex64).conj(),
    "negated": lambda: torch.ones(1, dtype=torch.complex64).conj().imag,
    "negated subclass": lambda: torch._neg_view(torch.ones(1)).as_subclass(Plain),
    "sparse": lambda: torch.ones(1).to_sparse(),
    "meta": lambda: torch.ones(1, device="meta"),
    "zero": lambda: torch._efficientzerotensor(1),
    "functional": lambda: torch._to_functional_tensor(torch.ones(1)),
    "freed": lambda: shrunk(torch.ones(1), 0),
    "freed view": lambda: shrunk(torch.ones(9)[8:], 0),
    "shrunk": lambda: shrunk(torch.ones(9)[8:], 35),
    "freed subclass": lambda: shrunk(torch.ones(9)[8:], 0).as_subclass(Plain),
    "wrapper": lambda: torch.Tensor._make_wrapper_subclass(Wrapper, (1,)),
    "wrapper with storage": lambda: torch.Tensor._make_subclass(Wrapper, torch.ones(1)),
}


@pytest.mark.parametrize("kind", UNFIT)
def test_a_tensor_is_refused_where_its_bytes_are_not_its_values(kind: str) -> None:
    unfit = UNFIT[kind]()
    array = shmem.zeros(1, unfit.dtype)
    with pytest.raises(TypeError, match="source cannot be shared"):
        shmem.put(array, unfit, 0)
    with pytest.raises(TypeError, match="dest cannot be shared"):
        shmem.get(unfit, array, 0)


def test_a_view_of_a_block_cannot_shrink() -> None:
    """So its storage needs no check."""
    with pytest.raises(RuntimeError, match="not resizable"):
        shrunk(symmetric(9), 4)


def test_parameters_and_plain_subclasses_are_sources() -> None:
    dest = symmetric(2)
    shmem.put(dest[:1], torch.nn.Parameter(torch.ones(1)), shmem.my_pe())
    shmem.put(dest[1:], torch.arange(3.0)[2:].as_subclass(Plain), shmem.my_pe())
    assert dest.tolist() == [1, 2]


WRITES: dict[str, Callable[[Any, Any, int], object]] = {
    "put": lambda x, y, me: shmem.put(x, y, me),
    "get": lambda x, y, me: shmem.get(x, y, 0),
    "put_signal": lambda x, y, me: shmem.put_signal(x, y, shmem.zeros(1, "int64"), 1, "set", me),
    "signal": lambda x, y, me: shmem.signal_add(x.view(torch.int64)[:1], 1, me),
    "atomic": lambda x, y, me: shmem.atomic_swap(x[:1], 5, me),
    "peer": lambda x, y, me: shmem.peer(x, me).fill_(5),
    "broadcast": lambda x, y, me: shmem.broadcast(x, y, 0),
    "all_reduce": lambda x, y, me: shmem.all_reduce(x, x),
    "all_gather": lambda x, y, me: shmem.all_gather(x, y[:2]),
    "all_to_all": lambda x, y, me: shmem.all_to_all(x, y),
    "reduce_scatter": lambda x, y, me: shmem.reduce_scatter(x[:2], y),
}


@pytest.mark.parametrize("write", WRITES)
def test_autograd_sees_a_write_to_a_saved_tensor(write: str) -> None:
    me, n, _, _ = ring()
    saved, other = symmetric(2 * n, 2), symmetric(2 * n, 5)
    loss = (torch.ones(2 * n, requires_grad=True) * saved).sum()
    WRITES[write](saved, other, me)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_autograd_goes_on_after_calls_that_leave_the_tensor_alone() -> None:
    me, n, _, right = ring()
    saved, other, weight = symmetric(2, 2), symmetric(2), torch.ones(2, requires_grad=True)
    loss = (weight * saved).sum()
    shmem.all_reduce(other, saved)
    shmem.atomic_fetch(saved[:1], me)
    shmem.broadcast(saved, saved, 0, team=shmem.TEAM_SELF)
    with pytest.raises(ValueError, match="elements"):
        shmem.get(saved, other[:1], me)
    if n > 1:
        shmem.put(saved, torch.full((2,), 2.0), right)
    loss.backward()
    assert weight.grad.tolist() == [2, 2]


def test_no_gradient_flows_through_an_overwritten_result() -> None:
    weight, fives = torch.ones(4, requires_grad=True), symmetric(2, 5)
    result = 2 * weight
    shmem.get(result[:2], fives, 0)
    result[2:].sum().backward(retain_graph=True)
    assert weight.grad.tolist() == [0, 0, 2, 2]
    with pytest.raises(RuntimeError, match="slabshmem has overwritten"):
        result.sum().backward()


def test_parameters_and_inference_tensors_may_be_written() -> None:
    weight, fives = torch.nn.Parameter(torch.ones(4)), symmetric(4, 5)
    shmem.get(weight, fives, 0)
    shmem.get(weight[:2], fives[:2], 0)
    (weight * weight).sum().backward()
    assert weight.grad.tolist() == [10] * 4
    with torch.inference_mode():
        result = torch.ones(4)
    shmem.get(result, fives, 0)
    assert result.tolist() == [5] * 4


@pytest.mark.parametrize("strategy", ["file_descriptor", "file_system"])
@pytest.mark.parametrize("share", [lambda x: x.share_memory_(), ForkingPickler.dumps])
def test_a_tensor_is_not_moved_out_of_its_heap(
    strategy: str, share: Callable[[Any], object], monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(torch.multiprocessing, "_sharing_strategy", strategy)
    tensor = symmetric(4)
    for view in tensor[1:], shmem.peer(tensor, ring()[3]):
        if view is not None:
            address = view.data_ptr()
            with pytest.raises(RuntimeError, match="out of symmetric memory"):
                share(view)
            assert view.data_ptr() == address


def test_other_tensors_are_still_shared() -> None:
    assert symmetric(4).clone().share_memory_().is_shared()
    assert torch.frombuffer(bytearray(4), dtype=torch.uint8).share_memory_().is_shared()


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz"])
def test_float8_is_moved_and_not_reduced(dtype: str) -> None:
    me, n, _, _ = ring()
    source, dest = symmetric(n, me + 1, dtype), symmetric(n, 0, dtype)
    assert source.dtype == getattr(torch, dtype)
    shmem.all_to_all(dest, source)
    assert dest.float().tolist() == list(range(1, n + 1))
    with pytest.raises(TypeError, match=f"no sum of {dtype}"):
        shmem.all_reduce(dest, source)


def test_a_tensor_that_keeps_its_peers_is_collected() -> None:
    with own_heap() as heap:
        tensor = torch.from_dlpack(heap.zeros(4))
        tensor.peers = [shmem.peer(tensor, pe) for pe in range(shmem.n_pes())]
        del tensor
        gc.collect()
        assert not heap._has_views()
