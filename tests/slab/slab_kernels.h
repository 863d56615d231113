// The kernels of the slab and pool tests. They run on a GPU, on emulated lanes and on CPU threads.
#ifndef TESTS_SLAB_KERNELS_H
#define TESTS_SLAB_KERNELS_H

#include <shmemx_device.h>
#include <slabshmem/slab/slab_check.h>

struct Thread {
  unsigned id;     // in the launch
  unsigned count;  // of the launch
  unsigned block;
  void *shared;  // SHARED_BYTES for each block
};

constexpr size_t SHARED_BYTES = 8192;

struct Shape {
  unsigned x, y, z;
};

struct Block {
  char *address;
  size_t size;
};

SHMEMI_INLINE uint32_t mix(uint32_t value) {
  value = (value ^ value >> 16) * 0x7feb352dU + 1;
  value = (value ^ value >> 15) * 0x846ca68bU;
  return value ^ value >> 16;
}

// From 1 byte to `most`, with small ones as likely as large ones.
SHMEMI_INLINE size_t mixed_size(uint32_t seed, size_t most) {
  return 1 + mix(seed) % (most >> mix(~seed) % (shmemi_highest_bit(most) - 2));
}

// Every unit of a block gets a byte that depends on the tag, and so does its end.
SHMEMI_INLINE void paint(Block block, uint32_t tag) {
  if (!block.address) return;
  for (size_t i = 0; i < block.size; i += 16)
    block.address[i] = static_cast<char>(mix(tag) + i / 16);
  if (block.size % 16 != 1) block.address[block.size - 1] = static_cast<char>(tag);
}

SHMEMI_INLINE bool is_painted(Block block, uint32_t tag, size_t up_to = SIZE_MAX) {
  if (!block.address) return true;
  for (size_t i = 0; i < block.size && i < up_to; i += 16)
    if (block.address[i] != static_cast<char>(mix(tag) + i / 16)) return false;
  return block.size % 16 == 1 || block.size > up_to ||
         block.address[block.size - 1] == static_cast<char>(tag);
}

struct Kernel {
  shmemx_slab_t slab;
  Block *blocks;
  uint32_t count;
  uint64_t *errors;

  SHMEMI_ANYWHERE void expect(bool holds) const {
    if (!holds) shmemi_fetch_add_acquire(errors, 1);
  }
};

struct CheckRecords : Kernel {
  SHMEMI_ANYWHERE void operator()(Thread thread) const {
    expect(shmemi_slab_is_valid(slab, thread.id, thread.count));
  }
};

// Each block may be used to its usable size, and is found again by its offset.
struct Widen : Kernel {
  SHMEMI_ANYWHERE void operator()(Thread thread) const {
    expect(!shmemx_slab_usable_size(slab, nullptr) &&
           !shmemx_slab_at(slab, shmemx_slab_offset(slab, nullptr)));
    for (uint32_t i = thread.id; i < count; i += thread.count) {
      if (!blocks[i].address) continue;
      char *last = blocks[i].address + blocks[i].size - 1;
      size_t offset = shmemx_slab_offset(slab, last);
      expect(slab.base + offset == last && shmemx_slab_at(slab, offset) == last);
      size_t usable = shmemx_slab_usable_size(slab, blocks[i].address);
      expect(slab.strategy == SHMEMI_SLAB_SINGLE ? !usable : usable >= blocks[i].size);
      if (usable) blocks[i].size = usable;
      paint(blocks[i], i);
    }
  }
};

// Neighbouring lanes use different slabs, and neighbouring warps have them the other way round.
struct UseTwoSlabs : Kernel {
  shmemx_slab_t other;
  SHMEMI_ANYWHERE void operator()(Thread thread) const {
    shmemx_slab_t own = (thread.id + thread.id / shmemi_shape().width) % 2 ? other : slab;
    Block block = {static_cast<char *>(shmemx_slab_malloc(own, 100)), 100};
    expect(block.address && shmemx_slab_offset(own, block.address) < shmemi_slab_size(own));
    paint(block, thread.id);
    block.address = static_cast<char *>(shmemx_slab_realloc(own, block.address, 300));
    expect(is_painted(block, thread.id));
    shmemx_slab_free(own, block.address);
  }
};

// Fills the empty entries, with blocks of the sizes that they name.
struct Allocate : Kernel {
  SHMEMI_ANYWHERE void operator()(Thread thread) const {
    for (uint32_t i = thread.id; i < count; i += thread.count) {
      if (blocks[i].address || !blocks[i].size) continue;
      blocks[i].address = static_cast<char *>(shmemx_slab_malloc(slab, blocks[i].size));
      paint(blocks[i], i);
    }
  }
};

// Checks and frees a share of the blocks, each from another thread than allocated it.
struct Free : Kernel {
  uint32_t percent;
  SHMEMI_ANYWHERE void operator()(Thread thread) const {
    for (uint32_t i = thread.count - 1 - thread.id; i < count; i += thread.count) {
      if (mix(i) % 100 >= percent) continue;
      expect(is_painted(blocks[i], i));
      shmemx_slab_free(slab, blocks[i].address);
      blocks[i].address = nullptr;
    }
  }
};

struct AllocateDivergently : Kernel {
  SHMEMI_ANYWHERE void operator()(Thread thread) const {
    for (uint32_t i = thread.id; i < count; i += thread.count) {
      size_t size = blocks[i].size;
      size_t alignment = i % 3 == 1 ? size_t{1} << mix(i) % 15 : 16;
      char *address;
      if (i % 3 == 0) {
        address = static_cast<char *>(shmemx_slab_calloc(slab, size, 1));
        for (size_t k = 0; address && k < size; k++) expect(!address[k]);
      } else if (i % 3 == 1) {
        address = static_cast<char *>(shmemx_slab_align(slab, alignment, size));
      } else {
        address = static_cast<char *>(shmemx_slab_realloc(slab, nullptr, size));
      }
      expect(reinterpret_cast<uintptr_t>(address) % alignment == 0);
      blocks[i].address = address;
      paint(blocks[i], i);
    }
  }
};

struct Reallocate : Kernel {
  uint32_t seed;
  size_t most;
  SHMEMI_ANYWHERE void operator()(Thread thread) const {
    for (uint32_t i = thread.id; i < count; i += thread.count) {
      size_t size = mixed_size(i + seed, most);
      auto *moved = static_cast<char *>(shmemx_slab_realloc(slab, blocks[i].address, size));
      expect(moved && is_painted({moved, blocks[i].size}, i, size));
      blocks[i] = {moved, size};
      paint(blocks[i], i);
    }
  }
};

struct AskTheImpossible : Kernel {
  SHMEMI_ANYWHERE void operator()(Thread thread) const {
    size_t too_large = thread.id % 2 ? SIZE_MAX : shmemi_slab_size(slab) + 1;
    Block kept = {static_cast<char *>(shmemx_slab_malloc(slab, 40)), 40};
    paint(kept, thread.id);
    expect(!shmemx_slab_malloc(slab, 0) && !shmemx_slab_malloc(slab, too_large));
    expect(!shmemx_slab_calloc(slab, SIZE_MAX / 4 + 2, 4) && !shmemx_slab_align(slab, 48, 16));
    expect(kept.address && !shmemx_slab_realloc(slab, kept.address, too_large) &&
           is_painted(kept, thread.id));
    expect(!shmemx_slab_realloc(slab, kept.address, 0));
    shmemx_slab_free(slab, nullptr);
  }
};

// Each thread writes its own word of its warp's or block's memory, and reads its neighbour's.
struct AllocateTogether : Kernel {
  bool by_warp, frees;
  SHMEMI_ANYWHERE void operator()(Thread thread) const {
    shmemi_shape_t shape = shmemi_shape();
    unsigned rank = by_warp ? shmemi_lane() : shape.thread;
    unsigned peers = by_warp ? shmemi_lane_count(shmemi_whole_warp()) : shape.threads;
    size_t size = sizeof(uint32_t) * peers << thread.block % 8;
    void *address =
        by_warp ? shmemx_slab_malloc_warp(slab, size) : shmemx_slab_malloc_block(slab, size);
    auto *words = static_cast<uint32_t *>(address);
    words[rank] = thread.id;
    shmemi_block_sync();
    expect(words[(rank + 1) % peers] == thread.id - rank + (rank + 1) % peers);
    if (frees && by_warp) shmemx_slab_free_warp(slab, address);
    if (frees && !by_warp) shmemx_slab_free_block(slab, address);
    if (!frees && rank == 0) blocks[thread.id] = {static_cast<char *>(address), size};
  }
};

// Threads swap new blocks into shared boxes, and check and free what they find there.
struct PassAround : Kernel {
  uint64_t *boxes;
  uint32_t box_count, rounds;
  size_t most;
  uint64_t *nulls;

  SHMEMI_ANYWHERE void swap_in(uint32_t box, uint64_t entry) const {
    uint64_t found;
    shmemi_fence_release();
    do found = shmemi_load_relaxed(&boxes[box]);
    while (!shmemi_cas_relaxed(&boxes[box], found, entry));
    shmemi_load_acquire(&boxes[box]);
    if (!found) return;
    auto tag = static_cast<uint32_t>(found);
    Block block = {slab.base + (found >> 32) * 16, mixed_size(tag, most)};
    expect(is_painted(block, tag));
    shmemx_slab_free(slab, block.address);
  }

  SHMEMI_ANYWHERE void operator()(Thread thread) const {
    for (uint32_t round = 0; round < rounds; round++) {
      uint32_t tag = 1 + thread.id + round * thread.count;
      size_t size = mixed_size(tag, most);
      Block block = {static_cast<char *>(shmemx_slab_malloc(slab, size)), size};
      if (!block.address) shmemi_add_relaxed(nulls, 1);
      paint(block, tag);
      swap_in(
          mix(tag * 3) % box_count,
          block.address ? static_cast<uint64_t>(block.address - slab.base) / 16 << 32 | tag : 0);
    }
    for (uint32_t box = thread.id; !rounds && box < box_count; box += thread.count) swap_in(box, 0);
  }
};

// Each block of threads zeroes memory, and grows and shrinks it with its contents.
struct ResizeTogether : Kernel {
  SHMEMI_ANYWHERE void operator()(Thread thread) const {
    shmemi_shape_t shape = shmemi_shape();
    size_t size = mixed_size(thread.block, 20000);
    auto *bytes = static_cast<char *>(shmemx_slab_calloc_block(slab, size, 1));
    for (size_t i = shape.threads - 1 - shape.thread; i < size; i += shape.threads)
      expect(!bytes[i]);
    shmemi_block_sync();
    const size_t sizes[] = {size * 3 + 30000, size + 7, size / 2 + 1};
    for (size_t next : sizes) {
      for (size_t i = shape.thread; i < size; i += shape.threads)
        bytes[i] = static_cast<char>(mix(i + next));
      expect(!shmemx_slab_realloc_block(slab, bytes, SIZE_MAX));
      bytes = static_cast<char *>(shmemx_slab_realloc_block(slab, bytes, next));
      for (size_t i = shape.threads - 1 - shape.thread; i < shmemi_min(size, next);
           i += shape.threads)
        expect(bytes[i] == static_cast<char>(mix(i + next)));
      shmemi_block_sync();
      size = next;
    }
    expect(!shmemx_slab_calloc_block(slab, SIZE_MAX / 2 + 2, 2) &&
           !shmemx_slab_realloc_block(slab, bytes, 0));
    shmemx_slab_free_block(slab, shmemx_slab_realloc_block(slab, nullptr, 100));
  }
};

// One thread takes and frees one block, again and again.
struct Repeat : Kernel {
  size_t size;
  SHMEMI_ANYWHERE void operator()(Thread thread) const {
    for (int i = 0; !thread.id && i < 10; i++)
      shmemx_slab_free(slab, shmemx_slab_malloc(slab, size));
  }
};

struct UsePool : Kernel {
  bool falls_back;

  SHMEMI_ANYWHERE void churn(shmemx_pool_t pool, uint32_t tag) const {
    size_t size = mixed_size(tag, 512);
    Block block = {static_cast<char *>(tag % 2 ? shmemx_pool_calloc(pool, 1, size)
                                               : shmemx_pool_malloc(pool, size)),
                   size};
    expect(block.address || !falls_back);
    if (!block.address) return;
    expect(reinterpret_cast<uintptr_t>(block.address) % 16 == 0);
    for (size_t k = 0; tag % 2 && k < size; k++) expect(!block.address[k]);
    paint(block, tag);
    size_t resized = mixed_size(tag + 1, 1024);
    auto *moved = static_cast<char *>(shmemx_pool_realloc(pool, block.address, resized));
    expect(moved || !falls_back);
    if (moved) block.address = moved;
    expect(is_painted(block, tag, moved ? resized : size));
    if (tag % 3)
      shmemx_pool_free(pool, block.address);
    else
      expect(!shmemx_pool_realloc(pool, block.address, 0));
  }

  SHMEMI_ANYWHERE void operator()(Thread thread) const {
    shmemx_pool_t pool =
        shmemx_pool_init_block(thread.shared, SHARED_BYTES, falls_back ? &slab : nullptr);
    for (uint32_t round = 0; round < 8; round++) churn(pool, thread.id * 9 + round);
    shmemi_block_sync();
    if (shmemi_shape().thread) return;
    // All has merged again, so the pool itself holds a block of nearly its size, but not two.
    auto offset = [&](size_t size) {
      return reinterpret_cast<uintptr_t>(shmemx_pool_malloc(pool, size)) -
             reinterpret_cast<uintptr_t>(thread.shared);
    };
    expect(offset(SHARED_BYTES * 97 / 100) < SHARED_BYTES);
    void *more = shmemx_pool_malloc(pool, SHARED_BYTES / 2);
    expect((more != nullptr) == falls_back);
    shmemx_pool_free(pool, more);
  }
};

#endif
