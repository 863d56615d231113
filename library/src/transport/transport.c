/* Finds a PE's copy of an address, and chooses the way to it. */
#include "transport/transport.h"

#include "runtime/ending.h"
#include "runtime/node.h"
#include "transport/gpu_access.h"

static bool check_pe(int pe) {
  if (!shortcuts.npes)
    return fail_because(false, "the library is not initialized; call shmem_init first");
  return (unsigned)pe < shortcuts.npes ||
         fail_because(false, "there is no PE %d; the PEs are numbered from 0 to %d", pe,
                      node.npes - 1);
}

bool transport_try_locate(const void *address, size_t size, int pe, bool is_written,
                          place_t *place) {
  if (!check_pe(pe)) return false;
  const segment_t *segment = segment_find(address);
  if (!segment)
    return fail_because(
        false, "the address %p is not symmetric: it is neither in a heap nor a static variable",
        address);
  size_t offset = (size_t)((const char *)address - segment->base);
  if (size > segment->size - offset)
    return fail_because(false, "%zu bytes at %p run past the end of symmetric memory", size,
                        address);
  if (segment->read_only && is_written)
    return fail_because(false, "the address %p is that of a constant", address);

  char *base = segment->read_only ? segment->base : segment->peers[pe];
  if (!base)
    return fail_because(false, "the address %p is in the heap of a team that PE %d is not in",
                        address, pe);
  *place = (place_t){base + offset, segment};
  return true;
}

place_t transport_locate(const char *routine, const void *address, size_t size, int pe,
                         bool is_written) {
  place_t place;
  if (!transport_try_locate(address, size, pe, is_written, &place))
    job_fail(routine, "%s", failure_cause());
  return place;
}

static bool is_on_device(place_t place) { return place.segment->memory == SHMEMX_MEM_DEVICE; }

const void *transport_view(const char *routine, const void *address, size_t size, int pe) {
  char *mapped;
  if (segment_shortcut(address, size, pe, &mapped)) return mapped;
  place_t place = transport_locate(routine, address, size, pe, false);
  return is_on_device(place) ? NULL : place.address;
}

static void require(const char *routine, int status) {
  if (status) job_fail(routine, "%s", failure_cause());
}

void transport_require_pe(const char *routine, int pe) { require(routine, !check_pe(pe)); }

void transport_put_slowly(const char *routine, void *dest, const void *source, size_t size,
                          int pe) {
  if (!size) {
    transport_require_pe(routine, pe);
    return;
  }
  place_t place = transport_locate(routine, dest, size, pe, true);
  if (gpu_holds(source))
    require(routine, gpu_access_copy(place.address, source, size));
  else if (is_on_device(place))
    require(routine, gpu_access_put(place.address, source, size));
  else
    copy_once(place.address, source, size);
}

void transport_get_slowly(const char *routine, void *dest, const void *source, size_t size,
                          int pe) {
  if (!size) {
    transport_require_pe(routine, pe);
    return;
  }
  place_t place = transport_locate(routine, source, size, pe, false);
  if (is_on_device(place) || gpu_holds(dest))
    require(routine, gpu_access_copy(dest, place.address, size));
  else
    copy_once(dest, place.address, size);
}

void transport_copy(const char *routine, void *dest, const void *source, size_t size) {
  if (gpu_holds(dest) || gpu_holds(source))
    require(routine, gpu_access_copy(dest, source, size));
  else
    copy_once(dest, source, size);
}

uint64_t transport_atomic_slowly(const char *routine, const void *word, atomic_t atomic, int pe) {
  place_t place = transport_locate(routine, word, atomic.width, pe, atomic.op != ATOMIC_FETCH);
  uint64_t before = 0;
  if (!is_on_device(place)) return atomic_apply(place.address, atomic);
  require(routine, gpu_access_atomic(place.address, atomic, &before));
  return before;
}

void transport_drain(const char *routine) { require(routine, gpu_access_drain()); }

void transport_close(void) { gpu_access_close(); }

/* The PE's copy of the first of the blocks, if loads and stores reach them all and the buffer. */
static char *reach_strided(const char *routine, const void *first, ptrdiff_t stride,
                           strides_t strides, const void *buffer, int pe, bool is_written) {
  ptrdiff_t last;
  size_t extent;
  if (strides.count > PTRDIFF_MAX ||
      __builtin_mul_overflow((ptrdiff_t)strides.count - 1, stride, &last) ||
      __builtin_add_overflow(last < 0 ? -(size_t)last : (size_t)last, strides.size, &extent))
    job_fail(routine, "the strides and counts are larger than memory");
  ptrdiff_t lowest = last < 0 ? last : 0;
  place_t place = transport_locate(routine, (const char *)first + lowest, extent, pe, is_written);
  return is_on_device(place) || gpu_holds(buffer) ? NULL : place.address - lowest;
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

void transport_put_strided(const char *routine, void *dest, const void *source, strides_t strides,
                           int pe) {
  if (!strides.size || !strides.count) return;
  char *mapped = reach_strided(routine, dest, strides.dest_stride, strides, source, pe, true);
  if (mapped) copy_strided(mapped, source, strides);
  for (ptrdiff_t i = 0; !mapped && i < (ptrdiff_t)strides.count; i++)
    transport_put_slowly(routine, (char *)dest + i * strides.dest_stride,
                         (const char *)source + i * strides.source_stride, strides.size, pe);
}

void transport_get_strided(const char *routine, void *dest, const void *source, strides_t strides,
                           int pe) {
  if (!strides.size || !strides.count) return;
  const char *mapped =
      reach_strided(routine, source, strides.source_stride, strides, dest, pe, false);
  if (mapped) copy_strided(dest, mapped, strides);
  for (ptrdiff_t i = 0; !mapped && i < (ptrdiff_t)strides.count; i++)
    transport_get_slowly(routine, (char *)dest + i * strides.dest_stride,
                         (const char *)source + i * strides.source_stride, strides.size, pe);
}
