/* Keeps a PE's own committed memory in its core file. The rest of a region stays out, since the
 * kernel would allocate and write every page of it. */
#ifndef MEMORY_REGION_CORE_DUMP_H
#define MEMORY_REGION_CORE_DUMP_H

#include "memory/region/region.h"

/* For whole granules, as they are committed and released. */
void core_dump_include(region_t *region, size_t offset, size_t size);
void core_dump_exclude(region_t *region, size_t offset, size_t size);

#endif
