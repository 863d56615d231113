/* What slabshmem.triton calls. It is compiled to PTX, which goes into each kernel that needs it.
 * Triton runs a program's scalar code in all of its threads, so these are the block-wide calls. */
#define SHMEMI_RUN_TIME_COMPILER 1 /* with no host code, the module is registered by hand */
#include <shmemx_device.h>

/* Every argument and result is a word of 64 bits, so that one kind of call serves all. */
using Word = int64_t;
using Slab = const shmemx_slab_t *__restrict__;
#define CALL(name) extern "C" __device__ Word slabshmem_##name

namespace {

__device__ Word word(const void *pointer) { return reinterpret_cast<Word>(pointer); }

/* Triton keeps shared memory to itself, so the linker declares this array. */
template <typename Change>
__device__ void change_each(Word *words, Word count, Change change) {
  __syncthreads();
  for (Word i = threadIdx.x; i < count; i += blockDim.x) words[i] = change(words[i]);
  __syncthreads();
}

}  // namespace

CALL(malloc)(Slab slab, size_t size) { return word(shmemx_slab_malloc_block(*slab, size)); }

CALL(free)(Slab slab, void *block) {
  shmemx_slab_free_block(*slab, block);
  return 0;
}

CALL(malloc_each)(Slab slab, Word *sizes, Word count) {
  change_each(sizes, count, [=](Word size) { return word(shmemx_slab_malloc(*slab, size)); });
  return 0;
}

CALL(free_each)(Slab slab, Word *blocks, Word count) {
  change_each(blocks, count, [=](Word block) {
    shmemx_slab_free(*slab, reinterpret_cast<void *>(block));
    return 0;
  });
  return 0;
}

CALL(slab_offset)(Slab slab, void *block) {
  return static_cast<Word>(shmemx_slab_offset(*slab, block));
}

CALL(slab_at)(Slab slab, size_t offset) { return word(shmemx_slab_at(*slab, offset)); }

CALL(my_pe)() { return shmemx_dev_my_pe(); }

CALL(n_pes)() { return shmemx_dev_n_pes(); }

CALL(ptr)(void *address, Word pe) { return word(shmemx_dev_ptr(address, static_cast<int>(pe))); }

CALL(put)(void *dest, void *source, size_t size, Word pe) {
  shmemx_dev_putmem_block(dest, source, size, static_cast<int>(pe));
  return 0;
}

CALL(get)(void *dest, void *source, size_t size, Word pe) {
  shmemx_dev_getmem_block(dest, source, size, static_cast<int>(pe));
  return 0;
}

CALL(put_signal)
(void *dest, void *source, size_t size, uint64_t *signal, Word value, Word adds, Word pe) {
  shmemx_dev_putmem_signal_block(dest, source, size, signal, value,
                                 adds ? SHMEM_SIGNAL_ADD : SHMEM_SIGNAL_SET, static_cast<int>(pe));
  return 0;
}

CALL(signal_add)(uint64_t *signal, Word value, Word pe) {
  shmemx_dev_signal_add_block(signal, value, static_cast<int>(pe));
  return 0;
}

#define WAIT_UNTIL(name)                                                                   \
  CALL(wait_until_##name)(name##_t * element, Word cmp, Word value) {                      \
    shmemx_dev_##name##_wait_until_block(element, static_cast<int>(cmp), name##_t(value)); \
    return 0;                                                                              \
  }
WAIT_UNTIL(int32)
WAIT_UNTIL(uint32)
WAIT_UNTIL(int64)
WAIT_UNTIL(uint64)

#define WITHOUT_ARGUMENTS(name)  \
  CALL(name)() {                 \
    shmemx_dev_##name##_block(); \
    return 0;                    \
  }
WITHOUT_ARGUMENTS(fence)
WITHOUT_ARGUMENTS(quiet)
WITHOUT_ARGUMENTS(barrier_all)
