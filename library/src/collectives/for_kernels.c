/* What a kernel's collective asks of the host, for memory that its loads do not reach. */
#include <slabshmem/abi/job.h>

#include "collectives/collectives.h"
#include "collectives/direct.h"

uint64_t symmetric_name(const void *address) {
  const segment_t *segment = segment_find(address);
  if (!segment) return 0;
  return shmemi_symmetric_name(segment_short_key(segment),
                               (uint64_t)((const char *)address - segment->base));
}

void swap_bytes(const char *routine, char *remote, char *own, size_t size, int pe) {
  char theirs[16 << 10];
  for (size_t done = 0; done < size; done += sizeof theirs) {
    size_t part = shmemi_min(sizeof theirs, size - done);
    rma_get(routine, theirs, remote + done, part, pe);
    rma_put(routine, remote + done, own + done, part, pe);
    rma_put(routine, own + done, theirs, part, node.pe);
  }
}
