#include "route/route.h"

#include "base/log.h"
#include "bootstrap/node.h"
#include "copy/service.h"
#include "gpu/own_gpu.h"
#include "memory/check/access.h"
#include "memory/region/static_segments.h"

atomic_uint transport_pending;
static bool allows_own_gpu_memory;

void place_allow_own_gpu_memory(bool is_allowed) { allows_own_gpu_memory = is_allowed; }

bool place_check_pe(int pe) {
  if (!shortcuts.npes)
    return fail_because(false, "the library is not initialized; call shmem_init first");
  return (unsigned)pe < shortcuts.npes ||
         fail_because(false, "there is no PE %d; the PEs are numbered from 0 to %d", pe,
                      node.npes - 1);
}

static bool explain_not_symmetric(const void *address) {
  if (static_segments_explain(address)) return false;
  return fail_because(false, "the address %p is not symmetric: %s", address,
                      gpu_holds(address)
                          ? "it is GPU memory outside the heaps, such as a __device__ variable; "
                            "use a heap of SHMEMX_MEM_DEVICE"
                          : "it is neither in a heap nor a host variable of the executable; "
                            "allocate it on a symmetric heap");
}

static bool find_outside_segments(const void *address, int pe, access_t access, place_t *place) {
  static const segment_t gpu_memory = {.memory = SHMEMX_MEM_DEVICE};
  if (!allows_own_gpu_memory || pe != node.pe || !access || gpu_kind_of(address) < GPU_MANAGED)
    return explain_not_symmetric(address);
  *place = (place_t){(char *)address, &gpu_memory, 0, pe};
  return true;
}

bool place_find(const void *address, size_t size, int pe, access_t access, place_t *place) {
  if (!place_check_pe(pe)) return false;
  const segment_t *segment = segment_find(address);
  if (!segment) return find_outside_segments(address, pe, access, place);
  if (!static_segments_allow(address, pe)) return false;
  size_t offset = (size_t)((const char *)address - segment->base);
  if (size > segment->size - offset)
    return fail_because(false, "%zu bytes at %p run past the end of symmetric memory", size,
                        address);
  if (segment->read_only && access == ACCESS_WRITE)
    return fail_because(false, "the address %p is that of a constant", address);
  if (members_rank(segment->members, pe) < 0)
    return fail_because(false, "the address %p is in the heap of a team that PE %d is not in",
                        address, pe);
  if (segment->is_checked && access &&
      !check_access(segment, address, size, pe, access == ACCESS_WRITE))
    return false;
  char *base = segment->peers ? segment->peers[pe] : segment->base;
  *place = (place_t){base ? base + offset : NULL, segment, offset, pe};
  return true;
}

static bool is_on_device(place_t place) { return place.segment->memory == SHMEMX_MEM_DEVICE; }

int place_read(place_t place, void *dest, size_t size) {
  if (is_on_device(place)) return own_gpu_copy(dest, place.address, size);
  copy_once(dest, place.address, size);
  return SHMEMX_SUCCESS;
}

int place_write(place_t place, const void *source, size_t size) {
  if (is_on_device(place)) return gpu_access_put(place.address, source, size);
  copy_once(place.address, source, size);
  return SHMEMX_SUCCESS;
}

int place_update(place_t place, atomic_t atomic, uint64_t *before) {
  if (is_on_device(place)) return gpu_access_atomic(place.address, atomic, before);
  *before = shmemi_atomic_apply(place.address, atomic);
  return SHMEMX_SUCCESS;
}
