/* Finds where a kernel's loads and stores reach another PE's copy of symmetric memory. */
#ifndef SHMEMI_COMM_MAPPING_H
#define SHMEMI_COMM_MAPPING_H

#include "members.h"

/* Only symmetric memory has a pointer on each PE. */
typedef enum { SHMEMI_FOR_POINTER, SHMEMI_FOR_COPY, SHMEMI_FOR_ATOMIC } shmemi_use_t;

#ifdef SHMEMI_IN_KERNEL
/* An entry's base and size, in one load. In two, a heap that goes and one that comes could mix. */
SHMEMI_ALWAYS_INLINE void shmemi_load_extent(const shmemi_reach_t *entry, uint64_t *base,
                                             uint64_t *size) {
#ifdef SHMEMI_ON_CUDA
  asm volatile("ld.global.v2.u64 {%0, %1}, [%2];"
               : "=l"(*base), "=l"(*size)
               : "l"(__cvta_generic_to_global(entry)));
#else
  typedef uint64_t pair_t __attribute__((vector_size(16), may_alias));
  pair_t pair = *(const volatile pair_t *)(const void *)entry;
  *base = pair[0];
  *size = pair[1];
#endif
}

/* Its size is 0 if no heap that kernels know holds the bytes. */
SHMEMI_ALWAYS_INLINE shmemi_reach_t shmemi_reach_of(const void *address, size_t size) {
  SHMEMI_NO_UNROLL
  for (const shmemi_reach_t *entry = shmemi_job.heaps; entry; entry++) {
    uint64_t base;
    uint64_t room;
    shmemi_load_extent(entry, &base, &room);
    uint64_t offset = (uintptr_t)address - base;
    if (offset < room && size <= room - offset)
      return shmemi_reach_t{(char *)(uintptr_t)base,
                            room,
                            entry->peers,
                            entry->leaves_atomics_to_host,
                            entry->leaves_atomics_to_owner,
                            entry->lacks_some_pes,
                            entry->key};
    if (!base) break;
  }
  return shmemi_reach_t{NULL, 0, NULL, false, false, false, 0};
}

SHMEMI_ALWAYS_INLINE char *shmemi_peer(char *const *peers, size_t offset, int pe) {
  int rank = shmemi_spaced_rank(shmemi_job.node, pe);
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
  return pe == shmemi_job.pe && shmemi_job.npes && !(size >> 48) &&
         ((uintptr_t)address < shmemi_job.host_memory->start ||
          (uintptr_t)address >= shmemi_job.host_memory->end);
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
