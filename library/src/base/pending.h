/* Where operations of this PE may still be incomplete, so that a quiet tests only one word. */
#ifndef BASE_PENDING_H
#define BASE_PENDING_H

#include <stdatomic.h>

enum {
  PENDING_GPU = 1,
  PENDING_NEAR = 2, /* messages to PEs of this node, which a later store could overtake */
  PENDING_FAR = 4,
  PENDING_KERNELS = 8,  /* requests that kernels have left for the host */
  PENDING_BATCHES = 16, /* a batch session is open */
  PENDING_QUEUED = 32   /* messages of _nbi calls, which a later message could overtake */
};
extern atomic_uint transport_pending __attribute__((visibility("hidden")));

#endif
