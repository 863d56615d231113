# mypy: ignore-errors
# ruff: noqa: ANN001, ANN201
"""The kernels of test_triton.py."""

import triton
import triton.language as tl

import slabshmem.triton as st
from slabshmem.triton import malloc as take

WORDS = tl.constexpr(tl.pointer_type(tl.int64))


@st.requires
@triton.jit
def allocate(slab, sizes, blocks):
    """Program i fills a block of sizes[i] words with i."""
    i = tl.program_id(0)
    count = tl.load(sizes + i)
    block = take(slab, 8 * count).to(tl.pointer_type(tl.int64))
    for start in range(0, count, 256):
        at = start + tl.arange(0, 256)
        tl.store(block + at, i, mask=at < count)
    tl.store(blocks + i, block.to(tl.int64))


@st.requires
@triton.jit
def sum_and_free(slab, sizes, blocks, sums):
    i = tl.program_id(0)
    count, block = tl.load(sizes + i), tl.load(blocks + i).to(tl.pointer_type(tl.int64))
    total = tl.zeros((256,), tl.int64)
    for start in range(0, count, 256):
        at = start + tl.arange(0, 256)
        total += tl.load(block + at, mask=at < count, other=0)
    st.free(slab, block)
    tl.store(sums + i, tl.sum(total))


@st.requires
@triton.jit
def allocate_each(slab, sizes, blocks, offsets, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """Stores its two results in different orders, so that Triton wants two layouts of them."""
    first = tl.program_id(0) * ROWS * COLUMNS
    row, column = tl.arange(0, ROWS)[:, None], tl.arange(0, COLUMNS)[None, :]
    at = first + row * COLUMNS + column
    block = st.malloc_each(slab, tl.load(sizes + at))
    tl.store(block.to(WORDS), at, mask=block.to(tl.int64) != 0)
    tl.store(blocks + at, block.to(tl.int64))
    tl.store(offsets + first + column * ROWS + row, st.slab_offset(slab, block))


@st.requires
@triton.jit
def read_and_free_each(slab, offsets, values, COUNT: tl.constexpr):
    at = tl.program_id(0) * COUNT + tl.arange(0, COUNT)
    offset = tl.load(offsets + at)
    block = st.slab_at(slab, offset)
    tl.store(values + at, tl.load(block.to(WORDS), mask=offset >= 0, other=-1))
    st.free(slab, block)


@triton.autotune([triton.Config({}, num_warps=warps) for warps in (1, 8)], key=[])
@st.requires
@triton.jit
def square(slab, matrix, result, SIDE: tl.constexpr):
    """The product goes through a block. It needs shared memory of Triton's beside the library's."""
    at = tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)[None, :]
    block = st.malloc(slab, 4 * SIDE * SIDE).to(tl.pointer_type(tl.float32))
    tile = tl.load(matrix + at)
    tl.store(block + at, tl.dot(tile, tile))
    tl.debug_barrier()
    tl.store(result + at, tl.load(block + at))
    st.free(slab, block)


@st.requires
@triton.jit
def ring(own, inbox, signals, short, seen, COUNT: tl.constexpr):
    """Fills each row of the inbox from the PE on the left, by another way."""
    me, n = st.my_pe(), st.n_pes()
    left, right = (me + n - 1) % n, (me + 1) % n
    at = tl.arange(0, COUNT)
    st.barrier_all()
    st.put_signal(inbox, own, 8 * COUNT, signals, 5, "set", right)
    st.put_signal(inbox + COUNT, own, 8 * COUNT, signals + 1, 2, "add", right)
    st.put(inbox + 2 * COUNT, own, 8 * COUNT, right)
    st.fence()
    st.signal_add(signals + 1, 1, right)
    st.get(inbox + 3 * COUNT, own, 8 * COUNT, left)
    st.quiet()
    theirs = st.ptr(own, left)
    if theirs.to(tl.int64) == 0:
        theirs = inbox + 3 * COUNT
    tl.store(inbox + 4 * COUNT + at, tl.load(theirs + at))
    st.wait_until(signals, "==", 5)
    st.wait_until(signals + 1, ">=", 13)
    st.wait_until(short, "<", 0)
    tl.store(seen + tl.arange(0, 4 * COUNT), tl.load(inbox + tl.arange(0, 4 * COUNT)))
    st.barrier_all()


@st.requires
@triton.jit
def misuse(slab, floats, CASE: tl.constexpr):
    if CASE == 0:
        st.malloc(slab, tl.arange(0, 4))
    if CASE == 1:
        st.malloc(slab, 1.5)
    if CASE == 2:
        st.wait_until(floats, "==", 0)
    if CASE == 3:
        st.malloc_each(slab, tl.arange(0, 8192))
