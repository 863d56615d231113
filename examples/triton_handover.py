"""A Triton kernel allocates a buffer of a size that it computes, and hands it to the next PE.

Each program keeps the positive numbers of its row. Only the GPU learns how many there are.

Run it with: torchrun --nproc-per-node 2 examples/triton_handover.py
"""

import os

import torch
import triton
import triton.language as tl

import slabshmem as shmem
import slabshmem.triton as st

ROWS, COLUMNS = 16, 1024


@st.requires
@triton.jit
def hand_over(
    slab: tl.tensor,
    numbers: tl.tensor,
    notes: tl.tensor,
    signals: tl.tensor,
    received: tl.tensor,
    COLUMNS: tl.constexpr,
) -> None:
    row, columns = tl.program_id(0), tl.arange(0, COLUMNS)
    me, n = st.my_pe(), st.n_pes()
    left, right = (me + n - 1) % n, (me + 1) % n
    sent, arrived = notes + 4 * row, notes + 4 * row + 2  # each is an offset and a size
    has_arrived, was_read = signals + 2 * row, signals + 2 * row + 1

    values = tl.load(numbers + row * COLUMNS + columns)
    is_kept = values > 0
    size = 4 * tl.sum(is_kept.to(tl.int32))
    block = st.malloc(slab, size).to(tl.pointer_type(tl.float32))
    if block.to(tl.int64) == 0:
        size = 0
    tl.store(block + tl.cumsum(is_kept.to(tl.int32)) - 1, values, mask=is_kept & (size > 0))

    tl.store(sent, st.slab_offset(slab, block))
    tl.store(sent + 1, size)
    st.quiet()  # the buffer is written before the note says so
    st.put_signal(arrived, sent, 16, has_arrived, 1, "set", right)

    st.wait_until(has_arrived, "==", 1)
    theirs = st.slab_at(slab, tl.load(arrived))
    st.get(received + row * COLUMNS, theirs, tl.load(arrived + 1), left)
    st.signal_add(was_read, 1, left)

    st.wait_until(was_read, "==", 1)
    st.free(slab, block)


def numbers_of(pe: int) -> torch.Tensor:
    normal = torch.randn(ROWS, COLUMNS, generator=torch.Generator().manual_seed(pe))
    return normal + torch.linspace(-5, 2, ROWS)[:, None]


torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
shmem.init()
me, n = shmem.my_pe(), shmem.n_pes()
slab = shmem.Slab(memory="device")
notes = torch.from_dlpack(shmem.zeros((ROWS, 4), "int64", memory="device"))
signals = torch.from_dlpack(shmem.zeros((ROWS, 2), "int64", memory="device"))
received = torch.zeros(ROWS, COLUMNS, device="cuda")

hand_over[(ROWS,)](slab.pointer, numbers_of(me).cuda(), notes, signals, received, COLUMNS)

for ours, theirs in zip(received.cpu(), numbers_of((me - 1) % n), strict=True):
    kept = theirs[theirs > 0]
    assert torch.equal(ours, torch.nn.functional.pad(kept, (0, COLUMNS - len(kept))))
assert slab.stats().blocks == 0
if me == 0:
    print(f"Triton handed over {ROWS} buffers of computed sizes on {n} PEs")
