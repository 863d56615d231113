/* Finds where a kernel's loads and stores reach another PE's copy of symmetric memory. */
#ifndef SHMEMI_COMM_MAPPING_H
#define SHMEMI_COMM_MAPPING_H

#include "job.h"

/* Only symmetric memory has a pointer on each PE. */
typedef enum { SHMEMI_FOR_POINTER, SHMEMI_FOR_COPY, SHMEMI_FOR_ATOMIC } shmemi_use_t;

#ifdef SHMEMI_IN_KERNEL
/* Its size is 0 if no heap that kernels know holds the bytes. */
SHMEMI_ALWAYS_INLINE shmemi_reach_t shmemi_reach_of(const void *address, size_t size) {
  SHMEMI_NO_UNROLL
  for (uint32_t i = 0; i < shmemi_job.heap_count; i++) {
    shmemi_reach_t heap = i < SHMEMI_FIRST_HEAPS ? shmemi_job.first_heaps[i] : shmemi_job.heaps[i];
    size_t offset = (uintptr_t)address - (uintptr_t)heap.base;
    if (offset < heap.size && size <= heap.size - offset) return heap;
  }
  return shmemi_reach_t{NULL, 0, NULL, false, false, 0};
}

SHMEMI_ALWAYS_INLINE char *shmemi_peer(char *const *peers, size_t offset, int pe) {
  int rank = shmemi_member_rank(shmemi_job.node, pe);
  char *base = rank < 0 ? NULL : peers[rank];
  return base ? base + offset : NULL;
}

/* The usual case, which takes no load from memory. NULL means that shmemi_look_up must decide. */
SHMEMI_ALWAYS_INLINE char *shmemi_shortcut(const void *address, size_t size, int pe) {
  size_t offset = (uintptr_t)address - (uintptr_t)shmemi_job.shortcut.base;
  unsigned index = (unsigned)pe - (unsigned)shmemi_job.node.start;
  char *base = shmemi_job.shortcut.peers[index % SHMEMI_SHORTCUT_PES];
  return offset < shmemi_job.shortcut.size &&
                 (size <= 8 || size <= shmemi_job.shortcut.size - offset) &&
                 index < SHMEMI_SHORTCUT_PES && base
             ? base + offset
             : NULL;
}

/* A size beyond any memory is left for the host to refuse. */
SHMEMI_ALWAYS_INLINE bool shmemi_is_own_memory(const void *address, size_t size, int pe) {
  return pe == shmemi_job.pe && (uintptr_t)address - shmemi_job.own_start < shmemi_job.own_size &&
         !(size >> 48);
}

SHMEMI_ALWAYS_INLINE char *shmemi_look_up(const void *address, size_t size, int pe,
                                          shmemi_use_t use) {
  shmemi_reach_t heap = shmemi_reach_of(address, size);
  bool is_atomic = use == SHMEMI_FOR_ATOMIC;
  if (!heap.size)
    return use != SHMEMI_FOR_POINTER && shmemi_is_own_memory(address, size, pe) ? (char *)address
                                                                                : NULL;
  if (is_atomic && heap.leaves_atomics_to_host) return NULL;
  if (pe == shmemi_job.pe) return (char *)address;
  if (is_atomic && heap.leaves_atomics_to_owner) return NULL;
  return shmemi_peer(heap.peers, (size_t)((const char *)address - heap.base), pe);
}

SHMEMI_ALWAYS_INLINE bool shmemi_has_other_nodes(void) {
  return shmemi_job.node.size != shmemi_job.npes;
}
#else
/* A CPU thread leaves every access to the library, as if all PEs were on other nodes. */
#define shmemi_shortcut(address, size, pe) ((void)(address), (void)(size), (void)(pe), (char *)NULL)
#define shmemi_look_up(address, size, pe, use) ((void)(use), (char *)NULL)
#define shmemi_has_other_nodes() true
#endif

/* Where loads and stores reach a PE's copy, or NULL. */
SHMEMI_ALWAYS_INLINE char *shmemi_mapped(const void *address, size_t size, int pe) {
  char *mapped = shmemi_shortcut(address, size, pe);
  return SHMEMI_LIKELY(mapped) ? mapped : shmemi_look_up(address, size, pe, SHMEMI_FOR_POINTER);
}

#endif
