/* What a PE says about the collective call that it has entered. */
#ifndef TEAM_CALL_H
#define TEAM_CALL_H

#include <stdint.h>

#include "base/digest.h"

/* PEs must enter calls of the same kind. */
typedef enum {
  CALL_BARRIER,
  CALL_INIT,
  CALL_FINALIZE,
  CALL_SPLIT,
  CALL_TEAM_DESTROY,
  CALL_HEAP_CREATE,
  CALL_HEAP_DESTROY,
  CALL_MALLOC,
  CALL_CALLOC,
  CALL_ALIGN,
  CALL_REALLOC,
  CALL_FREE,
  CALL_SLAB_CREATE,
  CALL_BROADCAST,
  CALL_COLLECT,
  CALL_ALLTOALL,
  CALL_REDUCE,
  CALL_SCAN,
  CALL_KERNEL_ROUTINE, /* made by a CPU thread */
  CALL_LEAVING         /* no call: the PE is on its way out */
} call_kind_t;

typedef struct {
  const char *routine;
  call_kind_t kind;
  uint32_t arguments; /* a digest of those that must be equal */
} call_t;

static inline uint64_t call_identity(call_t call) {
  return (uint64_t)call.kind << 32 | call.arguments;
}

#endif
