/* Strided puts and gets. */
#include "base/ranges.h"
#include "process/ending.h"
#include "rma/rma.h"

/* Returns the PE's copy of the first block, or NULL unless loads and stores reach both that copy
 * and the program's buffer. */
static char *reach_strided(const char *routine, const void *first, ptrdiff_t stride,
                           strides_t strides, const void *buffer, int pe, access_t access) {
  ptrdiff_t last;
  size_t extent;
  if (strides.count > PTRDIFF_MAX ||
      __builtin_mul_overflow((ptrdiff_t)strides.count - 1, stride, &last) ||
      __builtin_add_overflow(last < 0 ? -(size_t)last : (size_t)last, strides.size, &extent))
    job_fail(routine, "the strides and counts are larger than memory");
  ptrdiff_t lowest = last < 0 ? last : 0;
  place_t place = rma_locate(routine, (const char *)first + lowest, extent, pe, access);
  bool is_by_cpu = place.route == ROUTE_CPU || place.route == ROUTE_MANAGED;
  return is_by_cpu && !gpu_holds(buffer) ? place.address - lowest : NULL;
}

ALWAYS_INLINE void copy_blocks(char *dest, const char *source, strides_t strides, size_t size) {
  for (ptrdiff_t i = 0; i < (ptrdiff_t)strides.count; i++)
    copy_once(dest + i * strides.dest_stride, source + i * strides.source_stride, size);
}

static void copy_strided(char *dest, const char *source, strides_t strides) {
  if (strides.size == sizeof(uint64_t))
    copy_blocks(dest, source, strides, sizeof(uint64_t));
  else if (strides.size == sizeof(uint32_t))
    copy_blocks(dest, source, strides, sizeof(uint32_t));
  else
    copy_blocks(dest, source, strides, strides.size);
}

void rma_put_strided(const char *routine, void *dest, const void *source, strides_t strides,
                     int pe) {
  COPY_RANGE(routine, strides.size * strides.count, pe);
  if (!strides.size || !strides.count) return;
  char *mapped =
      reach_strided(routine, dest, strides.dest_stride, strides, source, pe, ACCESS_WRITE);
  if (mapped) copy_strided(mapped, source, strides);
  for (ptrdiff_t i = 0; !mapped && i < (ptrdiff_t)strides.count; i++)
    rma_put_slow_path(routine, (char *)dest + i * strides.dest_stride,
                      (const char *)source + i * strides.source_stride, strides.size, pe);
}

void rma_start_get_strided(const char *routine, void *dest, const void *source, strides_t strides,
                           int pe) {
  if (!strides.size || !strides.count) return;
  const char *mapped =
      reach_strided(routine, source, strides.source_stride, strides, dest, pe, ACCESS_READ);
  if (mapped) copy_strided(dest, mapped, strides);
  for (ptrdiff_t i = 0; !mapped && i < (ptrdiff_t)strides.count; i++)
    rma_get_slow_path(routine, (char *)dest + i * strides.dest_stride,
                      (const char *)source + i * strides.source_stride, strides.size, pe, false);
}

void rma_get_strided(const char *routine, void *dest, const void *source, strides_t strides,
                     int pe) {
  COPY_RANGE(routine, strides.size * strides.count, pe);
  rma_start_get_strided(routine, dest, source, strides, pe);
  rma_settle(routine, PENDING_QUEUED | PENDING_NEAR | PENDING_FAR);
}
