#include "route/route.h"

#include "base/log.h"
#include "base/system/os.h"
#include "bootstrap/node.h"
#include "gpu/own_gpu.h"
#include "memory/check/access.h"
#include "memory/segment/static_segments.h"

static bool allows_own_gpu_memory;

void route_allow_own_gpu_memory(bool is_allowed) { allows_own_gpu_memory = is_allowed; }

gpu_memory_t gpu_kind_of(const void *address) {
  static const gpu_memory_t kinds[] = {GPU_UNKNOWN, GPU_PINNED, GPU_MANAGED, GPU_DEVICE};
  if (!atomic_load_explicit(&own_gpu.is_open, memory_order_acquire)) return GPU_UNKNOWN;
  const segment_t *segment = segment_find(address);
  return segment ? kinds[segment->memory] : gpu_memory_kind(&own_gpu, address);
}

/* A network may fail on managed memory, whose pages move. For RDMA, MPI and UCX register a buffer
 * for writing, and remember its pages until this process gives them up. So a constant would end
 * the job, and a neighbour's block could be sent from pages that its owner has since released. */
bool route_is_lendable(const void *buffer, size_t size) {
  if (!os_has_rdma_device()) return gpu_kind_of(buffer) < GPU_MANAGED;
  const segment_t *segment = segment_find(buffer);
  return segment && segment->is_file && segment_holds(segment, (const char *)buffer + size - 1) &&
         os_is_writable(buffer, size);
}

/* base is where the PE's copy is mapped here, or NULL. */
static place_t place_at(const segment_t *segment, char *base, size_t offset, int pe) {
  static const route_t routes[] = {[SHMEMX_MEM_HOST] = ROUTE_CPU,
                                   [SHMEMX_MEM_PINNED] = ROUTE_CPU,
                                   [SHMEMX_MEM_MANAGED] = ROUTE_MANAGED,
                                   [SHMEMX_MEM_DEVICE] = ROUTE_GPU};
  return base ? (place_t){routes[segment->memory], pe, base + offset, segment, offset}
              : (place_t){ROUTE_MESSAGES, pe, NULL, segment, offset};
}

bool route_check_pe(int pe) {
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
  *place = place_at(&gpu_memory, (char *)address, 0, pe);
  return true;
}

bool route_find(const void *address, size_t size, int pe, access_t access, place_t *place) {
  if (!route_check_pe(pe)) return false;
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
  *place = place_at(segment, segment->peers ? segment->peers[pe] : segment->base, offset, pe);
  return true;
}

place_t route_to_own(const segment_t *segment, size_t offset) {
  return place_at(segment, segment->base, offset, node.pe);
}

route_t route_for_atomic(place_t place) {
  return place.pe != node.pe && place.segment->leaves_atomics_to_owner ? ROUTE_MESSAGES
                                                                       : place.route;
}
