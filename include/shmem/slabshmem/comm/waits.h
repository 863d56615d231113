/* Waiting for, and testing, words in kernels. */
#ifndef SHMEMI_COMM_WAITS_H
#define SHMEMI_COMM_WAITS_H

#include "rma.h"

/* One step of a polling loop. The count starts at 0. */
SHMEMI_ALWAYS_INLINE void shmemi_wait_step(uint32_t *polls) {
#ifdef SHMEMI_IN_KERNEL
  enum { LONG_WAIT = 2048 };
  if (++*polls == LONG_WAIT && shmemi_job.reports_waits)
    shmemi_word_store_relaxed(&shmemi_job.mailbox->has_waited_long, 1, 8);
#endif
#ifdef SHMEMI_ON_CPU
  (void)polls;
  shmemi_pause();
#endif
}

typedef struct {
  bool waits;
  size_t width;
  bool is_signed;
  const void *words;
  size_t count;
  const int *excluded; /* or NULL */
  int comparison;
  uint64_t value;
  const void *values; /* one for each word, or NULL */
} shmemi_watch_t;

SHMEMI_ALWAYS_INLINE bool shmemi_watch_look(shmemi_call_t call, shmemi_watch_t watch, size_t index,
                                            uint64_t *bits) {
  size_t at = index * watch.width;
  if (!shmemi_is_comparison(watch.comparison))
    shmemi_fault(call.routine, "the comparison is none of SHMEM_CMP_*");
  *bits = shmemi_word_load_acquire((const char *)watch.words + at, watch.width);
  return shmemi_compare(*bits, watch.comparison,
                        watch.values
                            ? shmemi_word_load_relaxed((const char *)watch.values + at, watch.width)
                            : watch.value,
                        watch.width, watch.is_signed);
}

/* One thread watches for the scope. A wait gives the last word's bits, and a test its verdict. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_watch_all(shmemi_call_t call, shmemi_watch_t watch) {
  uint64_t bits = 0;
  uint32_t polls = 0;
  size_t i = 0;
  while (shmemi_scope_rank(call.scope) == 0 && i < watch.count) {
    if ((watch.excluded && watch.excluded[i]) || shmemi_watch_look(call, watch, i, &bits))
      i++;
    else if (watch.waits)
      shmemi_wait_step(&polls);
    else
      break;
  }
  return shmemi_scope_share(call.scope, watch.waits ? bits : i == watch.count);
}

/* One thread calls this. It finds up to `most` words, looking from index `start` on and going
 * round. */
SHMEMI_ALWAYS_INLINE size_t shmemi_watch_some(shmemi_call_t call, shmemi_watch_t watch,
                                              size_t start, size_t most, size_t *indices) {
  for (uint32_t polls = 0;; shmemi_wait_step(&polls)) {
    size_t found = 0;
    bool is_empty = true;
    for (size_t step = 0; step < watch.count && found < most; step++) {
      uint64_t bits;
      size_t i = start + step < watch.count ? start + step : start + step - watch.count;
      if (watch.excluded && watch.excluded[i]) continue;
      is_empty = false;
      if (shmemi_watch_look(call, watch, i, &bits)) indices[found++] = i;
    }
    if (found || is_empty || !watch.waits) return found;
  }
}

/* The search starts at a varying place, so that no word that is ready is passed over for ever. */
SHMEMI_ALWAYS_INLINE size_t shmemi_watch_any(shmemi_call_t call, shmemi_watch_t watch) {
#ifdef SHMEMI_ON_CPU
  static __thread uint32_t calls;
  uint32_t moment = calls++;
#else
  uint32_t moment = (uint32_t)clock();
#endif
  size_t index = SIZE_MAX;
  shmemi_watch_some(call, watch, watch.count ? (moment * 0x9e3779b1U >> 8) % watch.count : 0, 1,
                    &index);
  return index;
}

#endif
