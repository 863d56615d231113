/* Host and pinned memory: a file without a name for each PE, whose pages come as they are touched.
 */
#include <slabshmem/arch/portable.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/system/os.h"
#include "bootstrap/placement.h"
#include "gpu/own_gpu.h"
#include "gpu/runtime/gpu.h"
#include "memory/region/core_dump.h"
#include "memory/region/region.h"
#include "memory/segment/host_memory.h"
#include "memory/segment/huge_file.h"
#include "team/share_files.h"

enum { HOST_GRANULE_SHIFT = HUGE_PAGE_SHIFT, HOST_CACHE = 256 << 20, PINNED_CACHE = 32 << 10 };

/* Every PE maps the heap of every other PE of its node. Half of any ulimit -v is left to the
 * program. */
static int host_default_size(const region_t *region, size_t *size) {
  (void)region;
  size_t mappable = os_address_space_left() / 2 / ((size_t)node.members.size + 1);
  *size = shmemi_min(host_memory_share(), mappable);
  *size &= ~shmemi_low_bits(HOST_GRANULE_SHIFT);
  return SHMEMX_SUCCESS;
}

static int map_peer(void *context, int pe, int file) {
  segment_t *segment = context;
  segment->peers[pe] = os_map_shared(file, segment->size, HUGE_PAGE, NULL);
  return segment->peers[pe] ? SHMEMX_SUCCESS : SHMEMX_ERR_NO_MEMORY;
}

int backing_open_pages(region_t *region, call_t call, int status) {
  segment_t *segment = &region->segment;
  /* Small pages cost the most where other PEs fault on them too. */
  bool is_shared = region->backing == &backing_host && region->team->near.size > 1;
  int file = !status && is_shared ? huge_pages_create_file(segment->size) : -1;
  region->has_huge_file = file >= 0;
  if (!status && file < 0) file = os_shared_file(segment->size);
  if (file >= 0)
    segment->base = os_map_shared(file, segment->size, region->alignment, region->hint);
  if (!status && !segment->base) status = SHMEMX_ERR_NO_MEMORY;
  status = team_status(region->team, call, status);
  segment->peers[node.pe] = segment->base;
  if (!status)
    status =
        team_status(region->team, call, team_share_files(region->team, file, map_peer, segment));
  if (file >= 0) close(file);
  if (status) return status;
  segment->is_file = true;
  placement_bind_memory(segment->base, segment->size);
  region->huge_pages = huge_pages_open(segment->base, segment->size, region->has_huge_file);
  return SHMEMX_SUCCESS;
}

static int host_open(region_t *region, call_t call) {
  region->granule_shift = HOST_GRANULE_SHIFT;
  region->cache.limit = shmemi_min(HOST_CACHE, host_memory_share() / 8);
  region->cache.largest_block = region->cache.limit;
  region->cache.most_extra = host_memory_share();
  int status = backing_open_pages(region, call, SHMEMX_SUCCESS);
  for (int rank = 0; !status && rank < region->team->near.size; rank++)
    huge_pages_advise(*region_peer(region, rank), region->segment.size);
  return status;
}

void backing_close_pages(region_t *region) {
  huge_pages_close(region->huge_pages);
  region->huge_pages = NULL;
  for (int rank = 0; rank < region->team->near.size; rank++)
    os_unmap(*region_peer(region, rank), region->segment.size);
  if (region->has_huge_file) huge_file_release();
  region->has_huge_file = false;
}

/* Without a cgroup limit, a heap whose size was given may be larger than memory, for sparse use. */
int backing_check_cgroup(const region_t *region, size_t more) {
  if (!os_memory_is_confined(host_memory_limit()) ||
      region_committed(region) + more <= host_memory_share())
    return SHMEMX_SUCCESS;
  return fail_because(SHMEMX_ERR_NO_MEMORY,
                      "%s more would pass this PE's share of the cgroup's %s; raise that limit",
                      SIZE_TEXT(more), SIZE_TEXT(host_memory_limit()));
}

static int host_commit(region_t *region, call_t call, size_t offset, size_t size) {
  (void)call;
  int status = backing_check_cgroup(region, size);
  if (status) return status;
  core_dump_include(region, offset, size);
  huge_pages_allow(region->huge_pages, region->segment.base + offset, size);
  return SHMEMX_SUCCESS;
}

static void discard(const region_t *region, char *start, size_t size) {
  segment_begin_release(&region->segment, (size_t)(start - region->segment.base), size);
  os_discard(start, size);
  segment_end_release();
}

static void host_release(region_t *region, size_t offset, size_t size) {
  huge_pages_forbid(region->huge_pages, region->segment.base + offset, size);
  discard(region, region->segment.base + offset, size);
  core_dump_exclude(region, offset, size);
}

static void discard_extents(region_t *region, char *start, const char *end) {
  if (start == end) return;
  huge_pages_forbid(region->huge_pages, start, (size_t)(end - start));
  discard(region, start, (size_t)(end - start));
  huge_pages_allow(region->huge_pages, start, (size_t)(end - start));
}

/* Writing zeros would bring in every page of a block that was barely touched, so its pages are
 * discarded instead. */
static void host_clear(region_t *region, size_t offset, size_t size) {
  char *at = region->segment.base + offset;
  char *end = at + size;
  size_t head = shmemi_min(size, -offset % HUGE_PAGE);
  memset(at, 0, head);
  char *sparse = at += head; /* where the sparse extents just before `at` start */
  for (; end - at >= HUGE_PAGE; at += HUGE_PAGE) {
    if (!extent_is_dense(at)) continue;
    discard_extents(region, sparse, at);
    memset(at, 0, HUGE_PAGE);
    sparse = at + HUGE_PAGE;
  }
  discard_extents(region, sparse, at);
  memset(at, 0, (size_t)(end - at));
}

const backing_t backing_host = {.default_size = host_default_size,
                                .open = host_open,
                                .close = backing_close_pages,
                                .commit = host_commit,
                                .release = host_release,
                                .clear = host_clear,
                                .commits_zeros = true};

/* Each page of small blocks, and each larger block, is registered with the GPU in one piece, since
 * a GPU copy cannot span two registrations. A granule's `attached` is the length in pages of the
 * registration that starts there. */
static void unregister_pages(region_t *region, size_t first, size_t end) {
  for (size_t page = first; page < end; page++) {
    if (!region->granules[page].attached) continue;
    gpu_unregister(&own_gpu, region->segment.base + (page << region->granule_shift));
    region->granules[page].attached = 0;
  }
}

static int pinned_attach(region_t *region, shmemx_span_t block) {
  unsigned shift = region->granule_shift;
  size_t first = block.offset >> shift;
  size_t pages = ((block.offset + block.size - 1) >> shift) + 1 - first;
  if (!own_gpu.is_open || region->granules[first].attached == pages) return SHMEMX_SUCCESS;
  unregister_pages(region, first, first + pages);
  int status = gpu_register(&own_gpu, region->segment.base + (first << shift), pages << shift);
  if (!status) region->granules[first].attached = (uint32_t)pages;
  return status;
}

/* The other PEs' copies are registered in the same pieces, with `shared` as their length. These
 * registrations end with the last block on a page and are never cached, since a PE that is short of
 * memory may release its cached pages without telling the others. */
static void unshare_up_to(region_t *region, size_t page, int end_rank) {
  for (int rank = 0; rank < end_rank; rank++)
    if (rank != region->team->near_rank)
      gpu_unregister(&own_gpu, *region_peer(region, rank) + (page << region->granule_shift));
  region->granules[page].shared = 0;
}

static void pinned_unshare(region_t *region, size_t page) {
  if (region->granules[page].shared) unshare_up_to(region, page, region->team->near.size);
}

static int pinned_share(region_t *region, shmemx_span_t block) {
  unsigned shift = region->granule_shift;
  size_t first = block.offset >> shift;
  size_t pages = region->granules[first].attached;
  if (region->granules[first].shared == pages) return SHMEMX_SUCCESS;
  pinned_unshare(region, first);
  for (int rank = 0; rank < region->team->near.size; rank++) {
    if (rank == region->team->near_rank) continue;
    int status =
        gpu_register(&own_gpu, *region_peer(region, rank) + (first << shift), pages << shift);
    if (!status) continue;
    unshare_up_to(region, first, rank);
    return status;
  }
  region->granules[first].shared = (uint32_t)pages;
  return SHMEMX_SUCCESS;
}

static int pinned_open(region_t *region, call_t call) {
  region->granule_shift = shmemi_lowest_bit(os_page_size());
  region->cache.limit = PINNED_CACHE;
  region->cache.largest_block = os_page_size();
  int status = SHMEMX_SUCCESS;
  if (region->segment.size >> region->granule_shift >= UINT32_MAX)
    status =
        fail_because(SHMEMX_ERR_INVALID, "%s is too much to pin", SIZE_TEXT(region->segment.size));
  return backing_open_pages(region, call, status);
}

static void pinned_close(region_t *region) {
  size_t left = own_gpu.is_open ? region_committed(region) >> region->granule_shift : 0;
  for (size_t page = 0; left; page++) {
    left -= region->granules[page].committed;
    pinned_unshare(region, page);
    unregister_pages(region, page, page + 1);
  }
  backing_close_pages(region);
}

static int pinned_commit(region_t *region, call_t call, size_t offset, size_t size) {
  (void)call;
  int status = backing_check_cgroup(region, size);
  if (status) return status;
  huge_pages_fill(region->huge_pages, region->segment.base + offset, size);
  status = os_lock(region->segment.base + offset, size);
  if (status)
    host_release(region, offset, size);
  else
    core_dump_include(region, offset, size);
  return status;
}

void backing_clear_pinned(region_t *region, size_t offset, size_t size) {
  memset(region->segment.base + offset, 0, size);
}

static void pinned_release(region_t *region, size_t offset, size_t size) {
  unregister_pages(region, offset >> region->granule_shift,
                   (offset + size) >> region->granule_shift);
  os_unlock(region->segment.base + offset, size);
  host_release(region, offset, size);
}

const backing_t backing_pinned = {.default_size = host_default_size,
                                  .open = pinned_open,
                                  .close = pinned_close,
                                  .commit = pinned_commit,
                                  .release = pinned_release,
                                  .clear = backing_clear_pinned,
                                  .attach = pinned_attach,
                                  .share = pinned_share,
                                  .unshare = pinned_unshare,
                                  .commits_zeros = true};
