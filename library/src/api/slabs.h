#ifndef API_SLABS_H
#define API_SLABS_H

#include "memory/heap/heap.h"

/* Collective: ends the slabs of a heap that is about to be destroyed. */
void slabs_take_down(const heap_t *heap, const char *routine);

#endif
