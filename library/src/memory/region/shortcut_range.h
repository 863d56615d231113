/* The addresses that kernels translate from their constants alone. They are reserved once for a
 * job, for each PE of the node, and hold one device heap at a time. The heap lies at their end, so
 * that an overrun leaves them and is named. */
#ifndef MEMORY_REGION_SHORTCUT_RANGE_H
#define MEMORY_REGION_SHORTCUT_RANGE_H

#include <slabshmem/abi/job.h>

#include "memory/region/region.h"

/* Sets the addresses of all copies of a region and returns true, if the range is vacant and the
 * region suits it. Each PE decides for itself. */
bool shortcut_range_take(region_t *region);
/* Returns whether the region had it. */
bool shortcut_range_give_back(const region_t *region);
/* Where the region starts in it, or SIZE_MAX if it lies elsewhere. */
size_t shortcut_range_offset(const region_t *region);

/* The range for kernels. It stays so until shortcut_range_close, which follows the last heap's end.
 */
shmemi_shortcut_t shortcut_range_fix(void);
void shortcut_range_close(void);

#endif
