"""Whole programs, which must give what they give over Gloo on the CPU."""

import tempfile
from collections.abc import Callable
from typing import Any

import pytest
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
import torch.distributed.checkpoint as checkpoint
from torch import Tensor, nn
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, Schedule1F1B
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel

import slabshmem as shmem

WIDTH = 24


def new_model(device: str, seed: int = 0) -> Any:
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(WIDTH, 120), nn.Tanh(), nn.Linear(120, WIDTH)).to(device)


def batch(seed: int, device: str) -> Tensor:
    return torch.randn(48, WIDTH, generator=torch.Generator().manual_seed(seed)).to(device)


def weights(model: Any) -> list[Tensor]:
    whole = [
        each.full_tensor() if isinstance(each, DTensor) else each for each in model.parameters()
    ]
    return [each.detach().cpu() for each in whole]


def train(model: Any, device: str, seed: int) -> list[Tensor]:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    for step in range(3):
        optimizer.zero_grad()
        model(batch(10 * seed + step, device)).square().mean().backward()
        optimizer.step()
    return weights(model)


def compiled(function: Any, device: str, fullgraph: bool = True) -> Any:
    """On the CPU, Inductor would need a C++ compiler and half a minute."""
    backend = "inductor" if device == "cuda" else "aot_eager"
    return torch.compile(function, backend=backend, fullgraph=fullgraph)


def ddp(group: Any, device: str) -> list[Tensor]:
    model = new_model(device, dist.get_rank())
    model = DistributedDataParallel(model, process_group=group, bucket_cap_mb=0.005)
    return train(model, device, dist.get_rank())


def ddp_with_a_hook(group: Any, device: str) -> list[Tensor]:
    model = DistributedDataParallel(
        new_model(device), process_group=group, find_unused_parameters=True
    )
    model.register_comm_hook(group, allreduce_hook)
    return train(model, device, dist.get_rank())


def fsdp2(group: Any, device: str) -> list[Tensor]:
    model, mesh = new_model(device), DeviceMesh.from_group(group, device)
    for module in model[0], model[2], model:
        fully_shard(module, mesh=mesh)
    return train(model, device, dist.get_rank())


def tensor_parallel(group: Any, device: str) -> list[Tensor]:
    plan = {"0": ColwiseParallel(), "2": RowwiseParallel()}
    model = parallelize_module(new_model(device), DeviceMesh.from_group(group, device), plan)
    return train(model, device, 0)


def pipeline(group: Any, device: str) -> list[Tensor]:
    me, n = dist.get_rank(), dist.get_world_size()
    model = new_model(device, me)
    stage = PipelineStage(model, me, n, torch.device(device), group=group)
    schedule = Schedule1F1B(stage, 8, loss_fn=nn.functional.mse_loss)
    schedule.step(
        *([] if me else [batch(0, device)]), target=batch(1, device) if me == n - 1 else None
    )
    return [each.grad.cpu() for each in model.parameters()]


def compiled_collectives(group: Any, device: str) -> list[Tensor]:
    def step(x: Tensor) -> list[Tensor]:
        x = x.sin()
        dist.all_reduce(x, group=group)
        gathered = functional.all_gather_tensor(x[:2] * 2, 0, group)
        return [gathered + 1, functional.reduce_scatter_tensor(gathered, "sum", 0, group) + 1]

    def with_a_break(x: Tensor) -> Tensor:
        dist.barrier(group)
        dist.all_reduce(x, group=group, async_op=True).wait()
        return x + 1

    x = batch(dist.get_rank(), device)
    if dist.get_backend(group) != "gloo":
        step, with_a_break = compiled(step, device), compiled(with_a_break, device, False)
    out = x.new_empty(dist.get_world_size() * len(x), WIDTH)
    operators = torch.ops._c10d_functional
    operators.all_gather_into_tensor_out(x, group.size(), group.group_name, out=out)
    return [each.cpu() for each in (operators.wait_tensor(out), *step(x), with_a_break(x))]


@pytest.mark.parametrize(
    "program", [ddp, ddp_with_a_hook, fsdp2, tensor_parallel, pipeline, compiled_collectives]
)
def test_it_gives_gloos_results(
    program: Callable[[Any, str], list[Tensor]], gloo: Any, device: str
) -> None:
    torch.testing.assert_close(program(dist.group.WORLD, device), program(gloo, "cpu"))


def test_a_checkpoint_is_loaded_with_another_sharding(device: str) -> None:
    mesh = init_device_mesh(device, (1, dist.get_world_size()))
    saved = distribute_tensor(batch(0, device), mesh, [Replicate(), Shard(0)])
    loaded = torch.zeros_like(saved).redistribute(placements=[Replicate(), Shard(1)])
    with tempfile.TemporaryDirectory() as own:
        folder = [own]
        dist.broadcast_object_list(folder)
        checkpoint.async_save({"x": saved}, checkpoint_id=folder[0]).result()
        checkpoint.load({"x": loaded}, checkpoint_id=folder[0])
        dist.barrier()
    assert torch.equal(loaded.full_tensor(), batch(0, device))


def test_the_packages_own_collectives_compile(device: str) -> None:
    me, n = shmem.my_pe(), shmem.n_pes()

    def step(x: Tensor, total: Tensor) -> list[Tensor]:
        gathered, swapped, part, first = x.new_empty(n, n), x.clone(), x.new_empty(1), x + 1
        shmem.all_reduce(total, 2 * x, op="max")
        shmem.all_gather(gathered, x)
        shmem.all_to_all(swapped, swapped)
        shmem.reduce_scatter(part, x, team=shmem.TEAM_WORLD)
        shmem.broadcast(first, first, n - 1)
        return [gathered, swapped, part, first]

    step = compiled(step, device)
    for turn in 1, 2:
        given = turn * torch.arange(n * n, dtype=torch.float32, device=device).view(n, n)
        total = torch.empty(n, device=device)
        got = [*step(given[me].clone(), total), total]
        expected = [given, given[:, me], given.sum(0)[me : me + 1], given[-1] + 1, 2 * given[-1]]
        torch.testing.assert_close(got, expected)
