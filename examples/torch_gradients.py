"""Data-parallel training whose gradients lie in symmetric memory, on a GPU if there is one.

Run it with: torchrun --nproc-per-node 2 examples/torch_gradients.py
"""

import os

import torch

import slabshmem as shmem

FEATURES, SAMPLES, STEPS = 8, 64, 200

device = "cuda" if torch.cuda.is_available() else "cpu"
if device == "cuda":
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
shmem.init()
me, n = shmem.my_pe(), shmem.n_pes()

torch.manual_seed(0)
inputs = torch.randn(n, SAMPLES, FEATURES).to(device)
targets = torch.randn(n, SAMPLES, 1).to(device)

weights = torch.zeros(FEATURES, 1, device=device, requires_grad=True)
memory = "device" if device == "cuda" else "host"
weights.grad = torch.from_dlpack(shmem.zeros(weights.shape, weights.dtype, memory=memory))
optimizer = torch.optim.SGD([weights], lr=0.2 / n)
for _ in range(STEPS):
    optimizer.zero_grad(set_to_none=False)
    torch.nn.functional.mse_loss(inputs[me] @ weights, targets[me]).backward()
    shmem.all_reduce(weights.grad, weights.grad)
    optimizer.step()

# Each PE saw only its own samples, yet the weights must fit all of them best.
best = torch.linalg.lstsq(inputs.flatten(0, 1).cpu(), targets.flatten(0, 1).cpu()).solution
torch.testing.assert_close(weights.detach().cpu(), best, atol=1e-3, rtol=0)
if me == 0:
    print(f"training on {n} PEs in {memory} memory found the least-squares weights")
