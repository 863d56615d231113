#include "collectives/fetches.h"

#include "bootstrap/node.h"
#include "copy/service.h"
#include "gpu/offload.h"
#include "process/ending.h"

/* A kernel would not wait for the puts that this PE has staged. */
void fetches_begin(fetches_t *fetches, const char *routine) {
  rma_settle(routine, PENDING_GPU);
  fetches->routine = routine;
  fetches->copies.count = 0;
  fetches->copies.repeats = 1;
  fetches->copies.dest_stride = fetches->copies.source_stride = 0;
}

static void run_copies(fetches_t *fetches) {
  gpu_copies_t *copies = &fetches->copies;
  bool is_done = offload_copies(copies);
  for (const gpu_copy_t *copy = copies->list; !is_done && copy < copies->list + copies->count;
       copy++)
    for (ptrdiff_t i = 0; i < copies->repeats; i++)
      job_require(fetches->routine,
                  copy_by_engine(copy->dest + i * copies->dest_stride,
                                 copy->source + i * copies->source_stride, copy->size));
  copies->count = 0;
}

/* extent is how far the get reaches from source. Returns whether it is left to the GPU. */
static bool try_gpu(fetches_t *fetches, gpu_copy_t copy, size_t extent, int pe) {
  if (buffers_are_plain() || !gpu_holds(copy.dest)) return false;
  place_t place = rma_locate(fetches->routine, copy.source, extent, pe, ACCESS_READ);
  if (place.route != ROUTE_GPU) return false;
  if (fetches->copies.count == GPU_MOST_COPIES) run_copies(fetches);
  copy.source = place.address;
  fetches->copies.list[fetches->copies.count++] = copy;
  return true;
}

void fetches_add(fetches_t *fetches, void *dest, const void *source, size_t size, int pe) {
  if (pe == node.pe && dest == source) return;
  if (size && !try_gpu(fetches, (gpu_copy_t){dest, source, size}, size, pe))
    rma_start_get(fetches->routine, dest, source, size, pe);
}

void fetches_add_strided(fetches_t *fetches, void *dest, const void *source, strides_t strides,
                         int pe) {
  fetches->copies.dest_stride = strides.dest_stride;
  fetches->copies.source_stride = strides.source_stride;
  fetches->copies.repeats = (ptrdiff_t)strides.count;
  if (strides.dest_stride <= 0 || strides.source_stride <= 0 ||
      !try_gpu(fetches, (gpu_copy_t){dest, source, strides.size},
               (strides.count - 1) * (size_t)strides.source_stride + strides.size, pe))
    rma_start_get_strided(fetches->routine, dest, source, strides, pe);
}

void fetches_complete(fetches_t *fetches) {
  run_copies(fetches);
  rma_complete(fetches->routine);
}

void fetches_finish(fetches_t *fetches, const offers_t *offers) {
  fetches_complete(fetches);
  offers_withdraw(offers);
}

void fetch_now(const char *routine, void *dest, const void *source, size_t size, int pe) {
  fetches_t fetches;
  fetches_begin(&fetches, routine);
  fetches_add(&fetches, dest, source, size, pe);
  fetches_complete(&fetches);
}
