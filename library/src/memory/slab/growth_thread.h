/* The thread that grows slabs for kernels, and maps what other PEs' slabs have grown by. It calls
 * nothing that the program's own calls of the GPU's runtime can hold up. It exists while there are
 * such slabs, or scratch buffers. */
#ifndef MEMORY_SLAB_GROWTH_THREAD_H
#define MEMORY_SLAB_GROWTH_THREAD_H

#include "memory/slab/growing.h"

/* These two return a status, and keep the thread until growth_thread_release. */
int growth_thread_hold(void);
int growth_thread_add(growing_t *slab);
/* The slab grows no more, but the thread goes on mapping for other PEs until the second call. */
void growth_thread_remove(growing_t *slab);
void growth_thread_release(void);

#endif
