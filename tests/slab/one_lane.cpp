// Emulated lanes at their simplest: each thread is a block of one lane. The program that links
// this says how such a thread pauses, and where its home is.
#define SHMEMI_LANES_EMULATED
#include <slabshmem/arch/lanes.h>

namespace {
thread_local uint64_t exchanged;
thread_local void *block_word;
}  // namespace

shmemi_shape_t shmemi_emulated_shape() { return {0, 1, 1}; }
shmemi_lanes_t shmemi_emulated_active() { return 1; }
void shmemi_emulated_block_sync() {}
void **shmemi_emulated_block_word() { return &block_word; }

const uint64_t *shmemi_emulated_exchange(shmemi_lanes_t, uint64_t value) {
  exchanged = value;
  return &exchanged;
}
