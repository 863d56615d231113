/* Collectives on untyped data. A few bytes ride in one barrier. More are read from the peers'
 * buffers in place, between two barriers. All sizes are in bytes. */
#ifndef COLLECTIVES_COLLECTIVES_H
#define COLLECTIVES_COLLECTIVES_H

#include "collectives/combine.h"
#include "collectives/group.h"
#include "rma/rma.h"

void broadcast(group_t group, void *dest, const void *source, size_t size, int root,
               bool updates_root);
void collect(group_t group, void *dest, const void *source, size_t size);
void fcollect(group_t group, void *dest, const void *source, size_t size);
/* The strides describe what goes to one PE. */
void alltoall(group_t group, void *dest, const void *source, strides_t strides);

/* Whose data a PE's result combines: that of all, or of those up to it, or of those before it. */
typedef enum { FOLD_ALL, FOLD_INCLUSIVE, FOLD_EXCLUSIVE } extent_of_fold_t;

void fold(group_t group, void *dest, const void *source, size_t size, const combine_t *combine,
          extent_of_fold_t extent);

#endif
