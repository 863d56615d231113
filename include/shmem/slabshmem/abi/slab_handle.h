/* The handle of a slab. Its fields are private: programs only copy it. */
#ifndef SHMEMI_ABI_SLAB_HANDLE_H
#define SHMEMI_ABI_SLAB_HANDLE_H

#include <stdint.h>

enum { SHMEMI_SLAB_POW2BINS, SHMEMI_SLAB_SINGLE, SHMEMI_SLAB_DLMALLOC };

/* Who may use a slab. The upper bits number the layout of its records, which programs have
 * compiled in, so that one built with another release's headers stops instead of going wrong. */
enum {
  SHMEMI_SLAB_FOR_CPU = 1,
  SHMEMI_SLAB_FOR_GPU = 2,
  SHMEMI_SLAB_CHECKED = 4, /* for double frees */
  SHMEMI_SLAB_COUNTED = 8, /* for the report */
  SHMEMI_SLAB_FLAGS = 15,
  SHMEMI_SLAB_LAYOUT = 2 << 4
};

typedef struct {
  char *base;
  uint64_t *records; /* outside the slab, in memory of the same kind */
  uint32_t pages;
  uint32_t set_words; /* the size of one set of pages */
  uint16_t cursor_mask;
  uint16_t access;
  uint16_t team; /* the handle of a team of its own, for team calls */
  uint8_t page_shift;
  uint8_t strategy;
} shmemx_slab_t;

#endif
