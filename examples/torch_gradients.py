"""Ordinary data-parallel training, on a GPU if there is one. Only the backend's name is new.

Run it with: torchrun --nproc-per-node 2 examples/torch_gradients.py
"""

import os

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

FEATURES, SAMPLES, STEPS = 8, 64, 200

device = "cuda" if torch.cuda.is_available() else "cpu"
if device == "cuda":
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
dist.init_process_group("slabshmem")
rank, ranks = dist.get_rank(), dist.get_world_size()

torch.manual_seed(0)
inputs = torch.randn(ranks, SAMPLES, FEATURES)
targets = torch.randn(ranks, SAMPLES, 1)

model = DistributedDataParallel(torch.nn.Linear(FEATURES, 1, bias=False).to(device))
optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
for _ in range(STEPS):
    optimizer.zero_grad()
    outputs = model(inputs[rank].to(device))
    torch.nn.functional.mse_loss(outputs, targets[rank].to(device)).backward()
    optimizer.step()

# Each rank saw only its own samples, yet the weights must fit all of them best.
best = torch.linalg.lstsq(inputs.flatten(0, 1), targets.flatten(0, 1)).solution
torch.testing.assert_close(model.module.weight.detach().cpu(), best.T, atol=1e-3, rtol=0)
if rank == 0:
    print(f"training on {ranks} PEs on the {device} device found the least-squares weights")
dist.destroy_process_group()
