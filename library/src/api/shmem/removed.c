/* Routines that later versions of the specification have removed, for the programs that use them.
 */
#include "api/entry.h"

ROUTINE(long, shmem_swap, (long *dest, long value, int pe)) {
  return pshmem_long_swap(dest, value, pe);
}

/* Caches are coherent on every machine that the library runs on, so these have nothing to do. */
ROUTINE(void, shmem_set_cache_inv, (void)) {}
ROUTINE(void, shmem_set_cache_line_inv, (void *dest)) { (void)dest; }
ROUTINE(void, shmem_clear_cache_inv, (void)) {}
ROUTINE(void, shmem_clear_cache_line_inv, (void *dest)) { (void)dest; }
ROUTINE(void, shmem_udcflush, (void)) {}
ROUTINE(void, shmem_udcflush_line, (void *dest)) { (void)dest; }
