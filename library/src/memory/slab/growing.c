#include "memory/slab/growing.h"

#include <slabshmem/slab/upkeep.h>

#include "base/log.h"
#include "base/system/os.h"
#include "gpu/own_gpu.h"
#include "memory/slab/peers.h"
#include "memory/slab/records.h"

/* A slab grows by a share of its size. Mapping costs more by the piece than by the byte, but one
 * live block keeps its whole piece from being trimmed. */
enum {
  STEP_SHARE = 8,
  TIGHT_STEP_SHARE = 32,
  LEAST_STEP = 16 << 20,
  LARGEST_PIECE = 256 << 20,
  RECORDS_GRANULE = 64 << 10
};

/* Polls of a few microseconds each. */
enum { PATIENCE = 1 << 21 };

static size_t step_share(const growing_t *slab) {
  return slab->terms.is_tight ? TIGHT_STEP_SHARE : STEP_SHARE;
}

static size_t leaf_size(const growing_t *slab) { return shmemi_bit(slab->handle.page_shift + 6); }

static size_t leaves_up_to(const growing_t *slab, size_t offset) {
  return shmemi_round_up(offset, leaf_size(slab)) / leaf_size(slab);
}

static bool is_mapped(const growing_t *slab, size_t leaf) {
  return slab->link.mapped[leaf / 64] >> leaf % 64 & 1;
}

static bool is_from_gpu(const heap_t *heap) {
  return !heap || (heap->region.segment.memory != SHMEMX_MEM_HOST && own_gpu.is_open);
}

static gpu_grain_t grain_of(const heap_t *heap) {
  if (!heap) return GRAIN_COARSE;
  return heap->region.segment.memory == SHMEMX_MEM_PINNED ? GRAIN_PINNED : heap->region.grain;
}

bool growing_is_possible(const heap_t *heap, bool beside_kernels) {
  const backing_t *backing = heap ? heap->region.backing : &backing_device;
  if (backing != &backing_host && backing != &backing_pinned && backing != &backing_device)
    return false;
  return !is_from_gpu(heap) || (gpu_has_virtual_memory(&own_gpu, grain_of(heap)) &&
                                !(beside_kernels && own_gpu.mapping_waits));
}

/* Pinned memory comes from the GPU's driver too. Registering it would wait for a program that is
 * blocked in CUDA, and no copy could span two registrations. */
static int open_region(growing_t *slab, call_t call) {
  const region_t *parent = &slab->heap->region;
  region_t *region = &slab->region;
  region->segment.memory = parent->segment.memory;
  region->segment.size = shmemi_round_up(shmemi_slab_size(slab->handle), os_page_size());
  region->segment.leaves_atomics_to_owner = parent->segment.leaves_atomics_to_owner;
  region->team = parent->team;
  region->link = parent->link;
  region->backing = is_from_gpu(slab->heap) ? &backing_device : parent->backing;
  region->grain = grain_of(slab->heap);
  int status = region_open(region, call);
  region->cache = (cache_t){0}; /* what is trimmed goes back at once */
  if (!status) slab->pages.region = region;
  return status;
}

/* The records that every slab of this limit needs. */
static int open_records(growing_t *slab) {
  shmemx_slab_t *handle = &slab->handle;
  pieces_t *records = &slab->records;
  records->size = slab_head_offset(*handle) + slab_records_size(*handle);
  records->least_granule = RECORDS_GRANULE;
  records->is_from_gpu = slab->pages.is_from_gpu;
  records->grain = slab->pages.grain == GRAIN_PINNED ? GRAIN_PINNED : GRAIN_COARSE;
  int status = pieces_open(records);
  if (status) return status;
  handle->records = (uint64_t *)(records->base + slab_head_offset(*handle));
  size_t size = (size_t)((char *)shmemi_set_leaf(*handle, 0, 0) - records->base);
  status = pieces_commit(records, 0, size, SIZE_MAX, &slab->link.mappings);
  if (status || !records->is_from_gpu) return status;
  status = gpu_zero(&own_gpu, records->base, size, own_gpu.stream);
  return status ? status : gpu_stream_wait(&own_gpu, own_gpu.stream);
}

static int open_link(growing_t *slab) {
  void *link = &slab->link;
  int status = SHMEMX_SUCCESS;
  if (slab->pages.is_from_gpu) {
    status = gpu_register(&own_gpu, slab, sizeof slab->link);
    slab->is_registered = !status;
    if (!status) status = gpu_registered_address(&own_gpu, slab, &link);
  }
  /* Where mapping waits for kernels, a kernel must not wait for it. */
  slab->link.patience = slab->pages.is_from_gpu && own_gpu.mapping_waits ? 0 : PATIENCE;
  return status ? status
                : slab_copy(slab->handle, &shmemi_growth(slab->handle)->link, &link, sizeof link);
}

static int open_alone(growing_t *slab) {
  pieces_t *pages = &slab->pages;
  pages->size = shmemi_slab_size(slab->handle);
  pages->least_granule = leaf_size(slab);
  pages->is_from_gpu = is_from_gpu(slab->heap);
  pages->grain = grain_of(slab->heap);
  int status = pieces_open(pages);
  slab->handle.base = pages->base;
  if (!status) status = open_records(slab);
  if (!status) status = open_link(slab);
  return status || !pages->is_from_gpu || !slab->heap ? status : peers_join(&slab->region);
}

int growing_open(heap_t *heap, call_t call, shmemx_slab_t plan, growth_terms_t terms,
                 growing_t **made) {
  /* In pages of its own, since the link is registered with the GPU. */
  growing_t *slab = os_map_private(sizeof *slab);
  int status = slab ? SHMEMX_SUCCESS : SHMEMX_ERR_NO_MEMORY;
  if (heap) status = team_status(heap->region.team, call, status);
  if (!slab) return status;
  slab->handle = plan;
  slab->heap = heap;
  slab->terms = terms;
  pthread_mutex_init(&slab->lock, NULL);
  if (!status && heap) status = open_region(slab, call);
  if (!status) {
    status = open_alone(slab);
    if (heap) status = team_status(heap->region.team, call, status);
  }
  if (status)
    growing_close(slab);
  else
    *made = slab;
  return status;
}

void growing_close(growing_t *slab) {
  if (slab->heap) heap_take_back(slab->heap, slab->pages.committed);
  peers_leave(&slab->region);
  pieces_close(&slab->pages);
  pieces_close(&slab->records);
  if (slab->pages.region) region_close(&slab->region);
  if (slab->is_registered) gpu_unregister(&own_gpu, slab);
  os_unmap(slab, sizeof *slab);
}

/* Tells the slab's threads. */
static void publish(growing_t *slab, size_t offset, size_t end, bool has_memory) {
  shmemi_slab_link_t *link = &slab->link;
  for (size_t leaf = offset / leaf_size(slab); leaf < leaves_up_to(slab, end); leaf++)
    if (is_mapped(slab, leaf) != has_memory)
      __atomic_fetch_xor(&link->mapped[leaf / 64], shmemi_bit(leaf % 64), __ATOMIC_RELEASE);
  size_t top = shmemi_max(link->mapped_end, leaves_up_to(slab, end));
  while (top && !is_mapped(slab, top - 1)) top--;
  __atomic_store_n(&link->mapped_end, top, __ATOMIC_RELEASE);
}

/* Commits the records of the leaves from first up to end. They are small, so it goes well ahead. */
static int commit_records(growing_t *slab, size_t first, size_t end) {
  int status = SHMEMX_SUCCESS;
  for (int array = 0; !status && array < SLAB_GROWING_ARRAYS; array++) {
    shmemx_span_t each = slab_records_of_leaf(slab->handle, array);
    size_t from = each.offset + first * each.size;
    size_t ahead = shmemi_min(end + end / 2, shmemi_leaves(slab->handle));
    if (each.size && pieces_missing(&slab->records, from, each.offset + end * each.size))
      status = pieces_commit(&slab->records, from, each.offset + ahead * each.size,
                             LARGEST_PIECE / 8, &slab->link.mappings);
  }
  return status;
}

static bool records_are_needed(const growing_t *slab, shmemx_span_t piece) {
  if (piece.offset < slab_records_of_leaf(slab->handle, 0).offset) return true;
  for (int array = 0; array < SLAB_GROWING_ARRAYS; array++) {
    shmemx_span_t each = slab_records_of_leaf(slab->handle, array);
    if (!each.size) continue;
    for (size_t leaf = (shmemi_max(piece.offset, each.offset) - each.offset) / each.size;
         leaf < slab->link.mapped_end && each.offset + leaf * each.size < piece.offset + piece.size;
         leaf++)
      if (is_mapped(slab, leaf)) return true;
  }
  return false;
}

/* Gives back the pages that are not published, and the records that no others need. */
static void release_unpublished(growing_t *slab) {
  for (shmemx_span_t piece = {SIZE_MAX, 0};
       (piece = pieces_before(&slab->pages, piece.offset)).size;)
    if (!is_mapped(slab, piece.offset / leaf_size(slab))) pieces_release(&slab->pages, piece);
  for (shmemx_span_t piece = {SIZE_MAX, 0};
       (piece = pieces_before(&slab->records, piece.offset)).size;)
    if (!records_are_needed(slab, piece)) pieces_release(&slab->records, piece);
}

/* Commits all of the granules that these bytes lie in, or nothing. */
static int commit(growing_t *slab, size_t offset, size_t end) {
  size_t granule = shmemi_bit(slab->pages.granule_shift);
  offset -= offset % granule;
  end = shmemi_min(shmemi_round_up(end, granule), slab->pages.size);
  size_t missing = pieces_missing(&slab->pages, offset, end);
  if (!missing) return SHMEMX_SUCCESS;
  int status = slab->heap ? heap_lend(slab->heap, missing) : SHMEMX_SUCCESS;
  if (status) return status;

  /* Even a slab that is committed at once can be trimmed in parts. */
  size_t largest = shmemi_min(
      LARGEST_PIECE, shmemi_max(LEAST_STEP, (slab->pages.committed + missing) / step_share(slab)));
  status = commit_records(slab, offset / leaf_size(slab), leaves_up_to(slab, end));
  if (!status) status = pieces_commit(&slab->pages, offset, end, largest, &slab->link.mappings);
  if (!status) {
    if (slab->heap) heap_note_peak(slab->heap);
    publish(slab, offset, end, true);
    return status;
  }
  release_unpublished(slab);
  if (slab->heap) heap_take_back(slab->heap, missing);
  if (status != SHMEMX_ERR_NO_MEMORY || !slab->pages.is_from_gpu) return status;
  return fail_because(status, "%s; raise the memory that the program leaves free", failure_cause());
}

/* Where the first `bytes` without memory end, from this offset on. */
static size_t end_of_missing(const growing_t *slab, size_t offset, size_t bytes) {
  size_t granule = shmemi_bit(slab->pages.granule_shift);
  for (offset -= offset % granule; bytes && offset < slab->pages.size; offset += granule)
    bytes -= shmemi_min(bytes, pieces_missing(&slab->pages, offset, offset + granule));
  return offset;
}

static void complain(growing_t *slab) {
  if (!slab->has_complained)
    log_line(slab->terms.routine, "a call gives NULL, with %s committed: %s",
             SIZE_TEXT(slab->pages.committed), failure_cause());
  slab->has_complained = true;
}

static int refuse_beyond_limit(const growing_t *slab) {
  return fail_because(SHMEMX_ERR_NO_MEMORY, "there is no room within the limit of %s; raise %s",
                      SIZE_TEXT(slab->pages.size), slab->terms.limit_name);
}

/* Commits what was asked for, and up to a step in all if that is to be had. */
static int grow(growing_t *slab, uint64_t request) {
  size_t end = (request & shmemi_low_bits(SHMEMI_REQUEST_LEAF_BITS)) * leaf_size(slab);
  size_t offset =
      (request >> SHMEMI_REQUEST_LEAF_BITS & shmemi_low_bits(SHMEMI_REQUEST_LEAF_BITS)) *
      leaf_size(slab);
  size_t granule = shmemi_bit(slab->pages.granule_shift);
  size_t step = shmemi_max(slab->pages.committed / step_share(slab),
                           shmemi_min(LEAST_STEP, slab->pages.size / STEP_SHARE));
  if (step > LARGEST_PIECE) step -= step % LARGEST_PIECE;
  if (!pieces_missing(&slab->pages, offset, end)) return SHMEMX_SUCCESS;
  for (step -= step % granule;; step /= 4) {
    size_t ahead = end_of_missing(slab, offset, step);
    int status = commit(slab, offset, shmemi_max(end, ahead));
    if (!status || ahead <= end || !step) return status;
  }
}

static bool serve(growing_t *slab) {
  shmemi_slab_link_t *link = &slab->link;
  if (__atomic_load_n(&link->is_at_limit, __ATOMIC_ACQUIRE) && !slab->has_complained) {
    refuse_beyond_limit(slab);
    complain(slab);
  }
  uint64_t request = __atomic_load_n(&link->request, __ATOMIC_ACQUIRE);
  uint64_t serial = request >> 2 * SHMEMI_REQUEST_LEAF_BITS;
  if (serial == link->reply) return false;
  if (grow(slab, request)) complain(slab);
  __atomic_store_n(&link->reply, serial, __ATOMIC_RELEASE);
  return true;
}

bool growing_serve(growing_t *slab) {
  if (pthread_mutex_trylock(&slab->lock)) return false;
  bool has_served = serve(slab);
  pthread_mutex_unlock(&slab->lock);
  return has_served;
}

void shmemi_slab_serve(shmemi_slab_link_t *link) {
  growing_t *slab = (growing_t *)link;
  pthread_mutex_lock(&slab->lock);
  serve(slab);
  pthread_mutex_unlock(&slab->lock);
}

int growing_reserve(growing_t *slab, size_t bytes) {
  if (bytes > slab->pages.size) return refuse_beyond_limit(slab);
  pthread_mutex_lock(&slab->lock);
  int status =
      commit(slab, 0, end_of_missing(slab, 0, bytes - shmemi_min(bytes, slab->pages.committed)));
  pthread_mutex_unlock(&slab->lock);
  return status;
}

int growing_fill_holes(growing_t *slab, size_t *size) {
  pthread_mutex_lock(&slab->lock);
  *size = shmemi_min(slab->link.mapped_end * leaf_size(slab), slab->pages.size);
  int status = commit(slab, 0, *size);
  pthread_mutex_unlock(&slab->lock);
  return status;
}

static bool is_vacant(const growing_t *slab, const uint64_t *vacant, shmemx_span_t piece) {
  size_t leaf = piece.offset / leaf_size(slab);
  size_t end = leaves_up_to(slab, piece.offset + piece.size);
  while (leaf < end && vacant[leaf] == shmemi_pages_of_leaf(slab->handle, (uint32_t)leaf)) leaf++;
  return leaf == end;
}

static int withdraw(growing_t *slab, shmemx_span_t piece) {
  size_t end = piece.offset + piece.size;
  publish(slab, piece.offset, end, false);
  int status = slab_upkeep((shmemi_upkeep_t){
      slab->handle, SHMEMI_UPKEEP_WITHDRAW, (uint32_t)(piece.offset / leaf_size(slab)),
      (uint32_t)leaves_up_to(slab, end),
      (uint32_t)shmemi_min(slab->link.mapped_end * 64, slab->handle.pages)});
  if (status) publish(slab, piece.offset, end, true);
  return status;
}

static int trim(growing_t *slab, size_t keep) {
  size_t size = slab->link.mapped_end * sizeof(uint64_t);
  uint64_t *vacant = os_calloc(1, size + 1);
  int status = vacant ? slab_upkeep((shmemi_upkeep_t){slab->handle, SHMEMI_UPKEEP_TIDY})
                      : SHMEMX_ERR_NO_MEMORY;
  if (!status)
    status = slab_copy(slab->handle, vacant, shmemi_record(slab->handle, SHMEMI_VACANT, 0), size);
  size_t left = slab->pages.committed;
  for (shmemx_span_t piece = {SIZE_MAX, 0};
       !status && (piece = pieces_before(&slab->pages, piece.offset)).size &&
       piece.offset >= keep;) {
    if (left - piece.size < keep || !is_vacant(slab, vacant, piece)) continue;
    status = withdraw(slab, piece);
    if (!status) left -= piece.size;
  }
  free(vacant);
  if (left == slab->pages.committed) return status; /* the records committed ahead stay too */
  if (slab->heap) heap_take_back(slab->heap, slab->pages.committed - left);
  release_unpublished(slab);
  return status;
}

static size_t committed(const growing_t *slab) {
  return slab->pages.committed + slab->records.committed;
}

int growing_trim(growing_t *slab, size_t keep, size_t *freed) {
  int status = slab_await_kernels(slab->handle);
  pthread_mutex_lock(&slab->lock);
  *freed = committed(slab);
  if (!status) status = trim(slab, keep);
  *freed -= committed(slab);
  pthread_mutex_unlock(&slab->lock);
  return status;
}

size_t growing_committed(growing_t *slab) {
  pthread_mutex_lock(&slab->lock);
  size_t bytes = committed(slab);
  pthread_mutex_unlock(&slab->lock);
  return bytes;
}
