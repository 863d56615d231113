/* Waiting for, and testing, words in kernels. */
#ifndef SHMEMI_COMM_WAITS_H
#define SHMEMI_COMM_WAITS_H

#include "rma.h"
#include "watchdog.h"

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

SHMEMI_ALWAYS_INLINE uint64_t shmemi_watch_value(shmemi_watch_t watch, size_t index) {
  return watch.values ? shmemi_word_load_relaxed((const char *)watch.values + index * watch.width,
                                                 watch.width)
                      : watch.value;
}

SHMEMI_ALWAYS_INLINE bool shmemi_watch_look(shmemi_call_t call, shmemi_watch_t watch, size_t index,
                                            uint64_t *bits) {
  if (!shmemi_is_comparison(watch.comparison))
    shmemi_fault(call.routine, "the comparison is none of SHMEM_CMP_*");
  *bits = shmemi_word_load_acquire((const char *)watch.words + index * watch.width, watch.width);
  return shmemi_compare(*bits, watch.comparison, shmemi_watch_value(watch, index), watch.width,
                        watch.is_signed);
}

/* One step of a wait for the word at an index, or from there on for any. */
SHMEMI_ALWAYS_INLINE void shmemi_watch_step(uint32_t *polls, shmemi_call_t call,
                                            shmemi_watch_t watch, shmemi_awaited_kind_t kind,
                                            size_t index, uint64_t seen) {
  if (!shmemi_wait_count(polls)) return;
  shmemi_awaited_t awaited = {(const char *)watch.words + index * watch.width,
                              shmemi_watch_value(watch, index),
                              seen,
                              (uint8_t)kind,
                              (uint8_t)(watch.is_signed ? SHMEMI_AS_SIGNED : SHMEMI_AS_UNSIGNED),
                              (uint8_t)watch.width,
                              (uint8_t)watch.comparison};
  shmemi_wait_check(polls, call.routine, awaited);
}

/* One thread watches for the scope. A wait gives the last word's bits, and a test its result. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_watch_all(shmemi_call_t call, shmemi_watch_t watch) {
  uint64_t bits = 0;
  uint32_t polls = 0;
  size_t i = 0;
  while (shmemi_scope_rank(call.scope) == 0 && i < watch.count) {
    if ((watch.excluded && watch.excluded[i]) || shmemi_watch_look(call, watch, i, &bits))
      i++;
    else if (watch.waits)
      shmemi_watch_step(&polls, call, watch, SHMEMI_AWAITS_WORD, i, bits);
    else
      break;
  }
  return shmemi_scope_share(call.scope, watch.waits ? bits : i == watch.count);
}

/* One thread calls this. It finds up to `most` words, looking from index `start` on and going
 * round. */
SHMEMI_ALWAYS_INLINE size_t shmemi_watch_some(shmemi_call_t call, shmemi_watch_t watch,
                                              size_t start, size_t most, size_t *indices) {
  for (uint32_t polls = 0;;) {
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
    shmemi_watch_step(&polls, call, watch, watch.values ? SHMEMI_AWAITS_ANY_OWN : SHMEMI_AWAITS_ANY,
                      0, watch.count);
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
