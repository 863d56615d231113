/* Exchanges bytes between two PEs, for an alltoall in place. */
#ifndef SHMEMI_COLLECTIVES_SWAP_H
#define SHMEMI_COLLECTIVES_SWAP_H

#include "reduce.h"

SHMEMI_ALWAYS_INLINE void shmemi_swap_vectors(shmemi_workers_t workers, char *a, char *b,
                                              size_t start, size_t end, uint32_t width) {
  SHMEMI_NO_UNROLL
  for (size_t at = start + workers.rank * width; at < end; at += workers.count * width) {
    shmemi_unit_t from_a = shmemi_vector_load(a + at, width);
    shmemi_vector_store(a + at, shmemi_vector_load(b + at, width), width);
    shmemi_vector_store(b + at, from_a, width);
  }
}

/* A worker's share. Both PEs call it, and each swaps one half. A PE may pass itself. */
SHMEMI_ALWAYS_INLINE void shmemi_swap_share(shmemi_call_t call, shmemi_workers_t workers,
                                            char *remote, char *own, size_t size, int pe,
                                            int own_pe) {
  enum { UNIT = sizeof(shmemi_unit_t) };
  size_t middle = size / 2 / UNIT * UNIT;
  size_t start = own_pe < pe ? 0 : middle;
  size_t end = own_pe < pe ? middle : size;
  if (pe == own_pe || start == end) return;
  char *mapped = shmemi_access(call, remote, size, pe, SHMEMI_FOR_COPY);
  if (SHMEMI_LIKELY(mapped)) {
    size_t skew = (uintptr_t)mapped | (uintptr_t)own;
    uint32_t width = skew % UNIT ? shmemi_common_width(skew) : (uint32_t)UNIT;
    size_t tail = end & ~(size_t)(width - 1);
    shmemi_expect_foreign_data();
    shmemi_swap_vectors(workers, mapped, own, start, tail, width);
    shmemi_swap_vectors(workers, mapped, own, tail, end, 1);
  } else if (workers.rank == 0) {
    shmemi_request_t request = shmemi_request(SHMEMI_ASK_SWAP, remote + start, end - start, pe);
    request.atomic.value = (uintptr_t)(own + start);
    shmemi_ask(call.routine, request);
  }
}

#endif
