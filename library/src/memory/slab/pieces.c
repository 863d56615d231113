#include "memory/slab/pieces.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/system/os.h"
#include "gpu/own_gpu.h"
#include "memory/slab/peers.h"

static size_t granules_up_to(const pieces_t *pieces, size_t offset) {
  return shmemi_round_up(shmemi_min(offset, pieces->size), shmemi_bit(pieces->granule_shift)) >>
         pieces->granule_shift;
}

static size_t table_size(const pieces_t *pieces) {
  return granules_up_to(pieces, pieces->size) * sizeof *pieces->ends;
}

/* The last granule may be a short one. */
static shmemx_span_t bytes_of(const pieces_t *pieces, size_t first, size_t end) {
  size_t offset = first << pieces->granule_shift;
  return (shmemx_span_t){offset, shmemi_min(end << pieces->granule_shift, pieces->size) - offset};
}

static int reserve(pieces_t *pieces) {
  if (!pieces->is_from_gpu) {
    pieces->base = pieces->reservation = os_map_private(pieces->size);
    return pieces->base ? SHMEMX_SUCCESS : SHMEMX_ERR_NO_MEMORY;
  }
  int status = gpu_reserve(&own_gpu, shmemi_round_up(pieces->size, pieces->alignment),
                           pieces->alignment, &pieces->reservation);
  if (!status)
    pieces->base = (char *)shmemi_round_up((uintptr_t)pieces->reservation, pieces->alignment);
  return status;
}

int pieces_open(pieces_t *pieces) {
  pieces->alignment = os_page_size();
  int status = pieces->is_from_gpu ? gpu_granule(&own_gpu, &pieces->alignment) : SHMEMX_SUCCESS;
  if (status) return status;
  pieces->granule_shift = shmemi_highest_bit(shmemi_max(pieces->alignment, pieces->least_granule));
  pieces->ends = os_map_private(table_size(pieces));
  if (!pieces->ends) return SHMEMX_ERR_NO_MEMORY;
  if (!pieces->region) return reserve(pieces);
  pieces->base = pieces->region->segment.base;
  return SHMEMX_SUCCESS;
}

static shmemx_span_t as_mapped(const pieces_t *pieces, shmemx_span_t piece) {
  return (shmemx_span_t){piece.offset, shmemi_round_up(piece.size, pieces->alignment)};
}

static int map(pieces_t *pieces, shmemx_span_t piece) {
  region_t *region = pieces->region;
  if (!pieces->is_from_gpu)
    return region ? region_use(region, (call_t){0}, piece, false) : SHMEMX_SUCCESS;
  int file = -1;
  bool has_peers = region && region->team->near.size > 1;
  piece = as_mapped(pieces, piece);
  int status = gpu_map_new(&own_gpu, pieces->grain, pieces->base + piece.offset, piece.size,
                           has_peers ? &file : NULL);
  if (!status && has_peers) {
    status = peers_map(region, piece, file);
    if (status) gpu_unmap(&own_gpu, pieces->base + piece.offset, piece.size);
  }
  if (file >= 0) close(file);
  return status;
}

static void unmap(pieces_t *pieces, shmemx_span_t piece) {
  if (pieces->is_from_gpu)
    gpu_unmap(&own_gpu, pieces->base + piece.offset, as_mapped(pieces, piece).size);
  else if (pieces->region)
    region_drop(pieces->region, piece);
  else
    madvise(pieces->base + piece.offset, piece.size, MADV_DONTNEED);
}

size_t pieces_missing(const pieces_t *pieces, size_t offset, size_t end) {
  size_t missing = 0;
  for (size_t at = offset >> pieces->granule_shift; at < granules_up_to(pieces, end); at++)
    if (!pieces->ends[at]) missing += bytes_of(pieces, at, at + 1).size;
  return missing;
}

int pieces_commit(pieces_t *pieces, size_t offset, size_t end, size_t largest, uint64_t *progress) {
  size_t most = pieces->is_from_gpu ? shmemi_max(largest >> pieces->granule_shift, 1) : 1;
  size_t limit = granules_up_to(pieces, end);
  for (size_t first = offset >> pieces->granule_shift; first < limit; first = pieces->ends[first]) {
    size_t after = first;
    while (after < limit && after - first < most && !pieces->ends[after]) after++;
    if (after == first) continue;
    int status = map(pieces, bytes_of(pieces, first, after));
    if (status) return status;
    for (size_t at = first; at < after; at++) pieces->ends[at] = (uint32_t)after;
    pieces->committed += bytes_of(pieces, first, after).size;
    __atomic_fetch_add(progress, 1, __ATOMIC_RELAXED);
  }
  return SHMEMX_SUCCESS;
}

shmemx_span_t pieces_before(const pieces_t *pieces, size_t offset) {
  size_t first = granules_up_to(pieces, offset);
  while (first && !pieces->ends[first - 1]) first--;
  if (!first) return (shmemx_span_t){0, 0};
  size_t end = pieces->ends[first - 1];
  while (first && pieces->ends[first - 1] == end) first--;
  return bytes_of(pieces, first, end);
}

void pieces_release(pieces_t *pieces, shmemx_span_t piece) {
  bool is_shared = pieces->is_from_gpu && pieces->region;
  if (is_shared) peers_unmap(pieces->region, as_mapped(pieces, piece));
  if (is_shared) segment_begin_release(&pieces->region->segment, piece.offset, piece.size);
  unmap(pieces, piece);
  if (is_shared) segment_end_release();
  for (size_t at = piece.offset >> pieces->granule_shift;
       at < granules_up_to(pieces, piece.offset + piece.size); at++)
    pieces->ends[at] = 0;
  pieces->committed -= piece.size;
}

void pieces_close(pieces_t *pieces) {
  for (shmemx_span_t piece = {pieces->size, 0};
       pieces->committed && (piece = pieces_before(pieces, piece.offset)).size;)
    unmap(pieces, piece);
  os_unmap(pieces->ends, table_size(pieces));
  if (!pieces->reservation) return;
  if (pieces->is_from_gpu)
    gpu_unreserve(&own_gpu, pieces->reservation, shmemi_round_up(pieces->size, pieces->alignment),
                  pieces->alignment);
  else
    os_unmap(pieces->reservation, pieces->size);
}
