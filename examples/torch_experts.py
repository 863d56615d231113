"""Mixture-of-experts layers that train under a CUDA graph, with their activations in a stash.

Only the GPU knows how many tokens an expert gets, so its buffers have room for all of them. The
same model also trains with those buffers kept whole, and must get the same gradients.

Run it with: python examples/torch_experts.py
"""

import contextlib
import copy
import statistics

import torch

from slabshmem.torch import Stash

TOKENS, WIDTH, HIDDEN, EXPERTS, LAYERS, STEPS = 8192, 7168, 4096, 4, 6, 7


def new_layer() -> torch.nn.ParameterDict:
    def weight(rows: int, columns: int) -> torch.Tensor:
        return torch.randn(rows, columns, device="cuda", dtype=torch.bfloat16) * rows**-0.5

    weights = {"router": weight(WIDTH, EXPERTS)}
    for expert in range(EXPERTS):
        weights |= {f"up{expert}": weight(WIDTH, HIDDEN), f"down{expert}": weight(HIDDEN, WIDTH)}
    return torch.nn.ParameterDict(weights)


def apply_layer(
    layer: torch.nn.ParameterDict, x: torch.Tensor, stash: Stash | None
) -> torch.Tensor:
    gate, choice = (x @ layer["router"]).softmax(dim=1).max(dim=1, keepdim=True)
    mixed = torch.zeros_like(x)
    for expert in range(EXPERTS):
        # The expert's tokens come first in its buffer, and zeros follow.
        is_chosen, order = (choice[:, 0] == expert).sort(descending=True, stable=True)
        tokens = x.index_select(0, order) * is_chosen[:, None]
        saving = stash and stash.saved_tensors(is_chosen.sum(), lambda t: len(t) == TOKENS)
        with saving or contextlib.nullcontext():
            hidden = torch.nn.functional.gelu(tokens @ layer[f"up{expert}"])
            output = hidden @ layer[f"down{expert}"]
        mixed += output.index_select(0, order.argsort())
    return x + gate * mixed


class Trainer:
    def __init__(
        self, model: torch.nn.ModuleList, batch: torch.Tensor, stash: Stash | None
    ) -> None:
        self.model, self.batch, self.stash = model, batch, stash
        self.optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        self.times: list[float] = []
        self.step()  # PyTorch sets up its libraries in the first
        self.optimizer.zero_grad()

        before = torch.cuda.memory_allocated()
        torch.cuda.reset_peak_memory_stats()
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            self.step()
        self.peak = torch.cuda.max_memory_allocated() - before

    def step(self) -> None:
        x = self.batch
        for layer in self.model:
            x = apply_layer(layer, x, self.stash)
        x.float().square().mean().backward()
        self.optimizer.step()

    def replay(self) -> None:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        self.graph.replay()
        end.record()
        end.synchronize()
        self.times.append(start.elapsed_time(end))


torch.manual_seed(0)
model = torch.nn.ModuleList(new_layer() for _ in range(LAYERS))
batch = torch.randn(TOKENS, WIDTH, device="cuda", dtype=torch.bfloat16)
stash = Stash()
static, stashed = Trainer(copy.deepcopy(model), batch, None), Trainer(model, batch, stash)

for _ in range(STEPS):
    batch.normal_().add_(torch.randn_like(batch[0]))  # the shared part makes some experts popular
    static.replay()
    stashed.replay()
    for ours, theirs in zip(model.parameters(), static.model.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, rtol=0, atol=0)
assert not stash.overflowed
assert stash.stats().used == 0

stashed.peak += stash.stats().committed
print(f"{STEPS} steps gave the same gradients with the stash as with static buffers")
for name, trainer in ("static buffers", static), ("stash", stashed):
    step = statistics.median(trainer.times)
    print(f"{name}: {step:.1f} ms a step, {trainer.peak / 2**20:.0f} MiB beyond the weights")
