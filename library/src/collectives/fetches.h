/* The gets of one collective call. Those from device memory to device memory are gathered into one
 * kernel, and go by the copy engine if the GPU has no room for it. */
#ifndef COLLECTIVES_FETCHES_H
#define COLLECTIVES_FETCHES_H

#include "collectives/offers.h"
#include "gpu/kernels/kernels.h"
#include "rma/rma.h"

typedef struct {
  const char *routine;
  gpu_copies_t copies;
} fetches_t;

/* Before the call's first barrier, or after one that completes. */
void fetches_begin(fetches_t *fetches, const char *routine);

void fetches_add(fetches_t *fetches, void *dest, const void *source, size_t size, int pe);
/* All the strided gets of a call have the same strides. */
void fetches_add_strided(fetches_t *fetches, void *dest, const void *source, strides_t strides,
                         int pe);

/* Returns when all the data has arrived. */
void fetches_complete(fetches_t *fetches);

/* The same, and then the call's last barrier. */
void fetches_finish(fetches_t *fetches, const offers_t *offers);

/* All three steps, for one get. */
void fetch_now(const char *routine, void *dest, const void *source, size_t size, int pe);

#endif
