/* Accesses to another PE that are out of bounds, which a sanitizer must report. */
#include "harness.h"

enum { WORDS = 12 };

long variable[WORDS];
static long buffer[2 * WORDS];

/* The block is made ready on all PEs, and misused by the first. */
#define MISUSE(name, prepare)                                        \
  __attribute__((noinline)) static void body_of_##name(long *block); \
  SCENARIO(name) {                                                   \
    harness_start();                                                 \
    long *block = shmem_calloc(WORDS, sizeof *block);                \
    CHECK(shmem_malloc(1));                                          \
    prepare;                                                         \
    if (me == 0) body_of_##name(block);                              \
    shmem_finalize();                                                \
  }                                                                  \
  static void body_of_##name(long *block)

MISUSE(put_past_end, ) { shmem_putmem(block, buffer, WORDS * sizeof *block + 1, right); }

MISUSE(get_after_free, shmem_free(block)) { buffer[0] = shmem_long_g(block + 1, right); }

MISUSE(get_after_realloc, CHECK(shmem_realloc(block, MIB) != block)) {
  shmem_long_get_nbi(buffer, block, 1, right);
}

MISUSE(atomic_after_free, shmem_free(block)) { shmem_long_atomic_fetch_add(block, 1, right); }

MISUSE(strided_put_past_end, ) { shmem_long_iput(block, buffer, 2, 1, WORDS / 2 + 1, right); }

MISUSE(strided_get_before_start, ) { shmem_long_iget(buffer, block + 1, 1, -2, 2, right); }

MISUSE(batched_put_past_end, ) {
  shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, NULL, 0);
  shmem_long_p(block + WORDS, 1, right);
}

MISUSE(put_past_variable, ) { shmem_long_put(variable + 1, block, WORDS, right); }

MISUSE(store_through_pointer, ) { ((volatile long *)shmem_ptr(block, right))[WORDS] = 1; }
