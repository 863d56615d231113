"""Slabs that grow."""

import ctypes
import os
import resource
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy
import pytest
from views import Views, own_heap, ring

import slabshmem as shmem

MIB = 1 << 20


@pytest.fixture
def heap(views: Views, has_gpu: bool) -> Iterator[shmem.Heap]:
    if views.memory == "managed":
        pytest.skip("a slab in managed memory cannot grow")
    lockable, _ = resource.getrlimit(resource.RLIMIT_MEMLOCK)
    if views.memory == "pinned" and not has_gpu and os.geteuid() and 0 <= lockable < 128 * MIB:
        pytest.skip("ulimit -l is too low")
    with own_heap(views.memory, size=512 * MIB) as made:
        yield made


@pytest.fixture(scope="module")
def malloc(tmp_path_factory: pytest.TempPathFactory) -> Callable[[bytes, int], int]:
    """Allocates on this thread as a kernel would, with the package's headers. -1 is for NULL."""
    source = """
        #include <shmemx_device.h>
        size_t allocate(const shmemx_slab_t *slab, size_t size) {
          return shmemx_slab_offset(*slab, shmemx_slab_malloc(*slab, size));
        }"""
    built = tmp_path_factory.mktemp("slab") / "allocate.so"
    library = next(Path(shmem.get_include()).parent.glob("libslabshmem.so*"))
    options = ["-shared", "-fPIC", f"-I{shmem.get_include()}", "-o", str(built), str(library)]
    command = [os.environ.get("CC", "cc"), "-xc", "-", "-xnone", *options]
    subprocess.run(command, input=source, text=True, check=True)
    allocate = ctypes.CDLL(str(built)).allocate
    allocate.argtypes, allocate.restype = (ctypes.c_char_p, ctypes.c_size_t), ctypes.c_ssize_t
    return allocate


def test_a_slab_with_no_size_reserves_and_trims(heap: shmem.Heap) -> None:
    slab = shmem.Slab(heap)
    assert slab.stats().size == 512 * MIB
    assert slab.stats().committed < 16 * MIB
    slab.reserve(64 * MIB)
    assert slab.array().nbytes == 64 * MIB
    assert heap.stats().avail <= 448 * MIB
    before = slab.stats().committed
    assert slab.trim(keep=16 * MIB) == before - slab.stats().committed >= 48 * MIB
    assert slab.array().nbytes == 16 * MIB
    assert slab.trim() >= 16 * MIB
    assert slab.array().nbytes == 0
    assert heap.stats().avail == 512 * MIB


def test_views_keep_what_they_cover_from_being_trimmed(views: Views, heap: shmem.Heap) -> None:
    me, _, left, right = ring()
    slab = shmem.Slab(heap, size=16 * MIB, limit=128 * MIB)
    words = views.view(slab.array("int64"))[-1:]
    shmem.put(words, views.private([me + 1]), right)
    shmem.barrier_all()
    slab.reserve(64 * MIB)
    theirs = shmem.peer(words, right)
    assert 48 * MIB <= slab.trim() < 64 * MIB
    views.expect(words, [left + 1])
    del words
    if theirs is not None:
        assert slab.trim() == 0
    shmem.barrier_all()
    if theirs is not None:
        views.expect(theirs, [me + 1])
    shmem.barrier_all()
    del theirs
    assert slab.trim() >= 16 * MIB


def test_a_view_from_before_the_kernels_holds_their_blocks(
    malloc: Callable[[bytes, int], int],
) -> None:
    me, _, left, _ = ring()
    with own_heap(size=1024 * MIB) as heap:
        slab = shmem.Slab(heap)
        early = numpy.asarray(slab.array())
        assert early.nbytes == 256 * MIB
        assert all(0 <= malloc(slab.handle, 16 * MIB) <= 240 * MIB for _ in range(15))

        beyond = malloc(slab.handle, 32 * MIB) + 32 * MIB - 1
        assert beyond >= early.nbytes
        late = numpy.asarray(slab.array())[beyond : beyond + 1]
        late[0] = me + 1
        shmem.barrier_all()
        received = numpy.zeros(1, "uint8")
        shmem.get(received, late, left)
        assert received[0] == left + 1
        shmem.barrier_all()
        del early, late


def test_a_slab_stays_usable_at_its_limit(malloc: Callable[[bytes, int], int]) -> None:
    with own_heap(size=64 * MIB) as heap:
        slab = shmem.Slab(heap, limit=8 * MIB)
        assert slab.stats().size == 8 * MIB
        with pytest.raises(MemoryError, match="limit of 8 MiB"):
            slab.reserve(9 * MIB)
        assert [malloc(slab.handle, size * MIB) >= 0 for size in (6, 6, 1)] == [True, False, True]
        slab.trim()
        assert heap.stats().used >= 7 * MIB
        slab.reset()
        assert slab.trim() >= 7 * MIB


def test_a_view_does_not_use_up_a_small_heap() -> None:
    with own_heap(size=8 * MIB) as heap:
        assert shmem.Slab(heap).array().nbytes == 0
        assert heap.stats().avail == 8 * MIB


def test_a_slab_with_a_size_is_fixed() -> None:
    with own_heap(size=64 * MIB) as heap:
        slab = shmem.Slab(heap, size=2 * MIB)
        slab.reserve(2 * MIB)
        with pytest.raises(MemoryError, match="fixed size"):
            slab.reserve(2 * MIB + 1)
        assert (slab.trim(), slab.array().nbytes) == (0, 2 * MIB)


def test_bad_limits_and_amounts_raise() -> None:
    with own_heap(size=64 * MIB) as heap:
        with pytest.raises(ValueError, match="limit is 0"):
            shmem.Slab(heap, limit=0)
        with pytest.raises(ValueError, match="above the limit"):
            shmem.Slab(heap, size=4 * MIB, limit=2 * MIB)
        with pytest.raises(NotImplementedError, match="cannot grow"):
            shmem.Slab(heap, "single", limit=2 * MIB)
        slab = shmem.Slab(heap, limit=2**70)
        assert slab.stats().size == 64 * MIB
        with pytest.raises(MemoryError):
            slab.reserve(2**64)
        for method in slab.reserve, slab.trim:
            with pytest.raises(ValueError, match="negative"):
                method(-1)
        slab.close()
        for method in slab.reserve, slab.trim:
            with pytest.raises(ValueError, match="closed"):
                method(0)


def test_a_tensor_of_a_growing_slab_stays_symmetric() -> None:
    torch = pytest.importorskip("torch")
    with own_heap(size=64 * MIB) as heap:
        tensor = torch.from_dlpack(shmem.Slab(heap, size=MIB, limit=8 * MIB).array())
        with pytest.raises(RuntimeError, match="clone"):
            tensor.share_memory_()
        del tensor
