/* Large reductions and gathers within a node, of buffers that the PEs cannot read in place. */
#ifndef COLLECTIVES_SHARED_CELLS_H
#define COLLECTIVES_SHARED_CELLS_H

#include <slabshmem/collectives/arguments.h>

#include "collectives/combine.h"
#include "collectives/exchange.h"

/* Takes a reduce, a reduce-scatter or an fcollect, which has no `combine`. Returns false, on all
 * PEs alike and with nothing done, if the call does not suit it. */
bool through_shared_cells(const exchange_t *exchange, const shmemi_collective_t *args,
                          buffer_t dest, buffer_t source, const combine_t *combine);

#endif
