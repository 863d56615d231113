/* Checks that the collectives of the host and of streams share. They end the job. */
#ifndef API_COLLECTIVE_ARGUMENTS_H
#define API_COLLECTIVE_ARGUMENTS_H

#include "api/entry.h"

static inline void require_root(const char *routine, int root, int team_size) {
  if (root < 0 || root >= team_size)
    job_fail(routine, "the root is %d, and these PEs are numbered from 0 to %d", root,
             team_size - 1);
}

/* What an alltoall sends to one PE: count elements of size bytes, with strides in elements. */
static inline strides_t strides_of(const char *routine, ptrdiff_t dst, ptrdiff_t sst, size_t count,
                                   size_t size) {
  strides_t strides = {stride_in_bytes(dst, size), stride_in_bytes(sst, size), size, count};
  ptrdiff_t part;
  if (__builtin_mul_overflow(strides.dest_stride, count, &part) ||
      __builtin_mul_overflow(strides.source_stride, count, &part))
    job_fail(routine, "the strides and counts are larger than memory");
  return strides;
}

#endif
