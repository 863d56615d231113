/* Has the other PEs of the node map the GPU memory that a slab grows by, whatever their programs
 * are doing. A PE posts its request in the node's control block, and sends the memory as a file.
 * Calls that return int give a status, and leave a cause. */
#ifndef MEMORY_SLAB_PEERS_H
#define MEMORY_SLAB_PEERS_H

#include "memory/region/region.h"

/* On every PE of the region before any asks, and after all have stopped. The second drops this PE's
 * mappings of the others' memory. */
int peers_join(region_t *region);
void peers_leave(const region_t *region);

/* These wait until all have done it. After a failure none has the piece mapped. */
int peers_map(const region_t *region, shmemx_span_t piece, int file);
void peers_unmap(const region_t *region, shmemx_span_t piece);

/* Does what other PEs have asked, and returns whether there was anything. */
bool peers_serve(void);

#endif
