/* The handles of a slab and of a pool. Their fields are private: programs only copy them. */
#ifndef SHMEMI_ABI_SLAB_HANDLE_H
#define SHMEMI_ABI_SLAB_HANDLE_H

#include "layout.h"

enum { SHMEMI_SLAB_POW2BINS, SHMEMI_SLAB_SINGLE, SHMEMI_SLAB_DLMALLOC, SHMEMI_SLAB_FINEBINS };

/* Who may use a slab. The upper bits number the layout of its records, which programs have
 * compiled in, so that one built with another release's headers stops instead of going wrong. */
enum {
  SHMEMI_SLAB_FOR_CPU = 1,
  SHMEMI_SLAB_FOR_GPU = 2,
  SHMEMI_SLAB_CHECKED = 4, /* for misuse */
  SHMEMI_SLAB_COUNTED = 8, /* for the report */
  SHMEMI_SLAB_GROWS = 16,
  SHMEMI_SLAB_FLAGS = 31,
  SHMEMI_SLAB_LAYOUT = 3 << 5
};

/* What allocation reads has 32 bits. A GPU uses such a parameter in place, and keeps a narrower one
 * in a register. */
typedef struct {
  char *base;
  uint64_t *records; /* outside the slab, in memory of the same kind */
  uint32_t pages;    /* of a growing slab, at its limit */
  uint32_t page_shift;
  uint32_t access;
  uint32_t classes;     /* of slots; 0 unless the strategy has bins */
  uint32_t class_bits;  /* the logarithm of the classes in each doubling of size */
  uint32_t cursor_mask; /* the cursors of a class, less one */
  uint32_t set_words;   /* the size of one set's summaries */
  uint16_t team;        /* the handle of a team of its own, for team calls */
  uint8_t strategy;
  uint8_t has_lanes; /* set in a call's own copy, if several lanes of a warp may be in the call */
} shmemx_slab_t;

typedef struct {
  uint32_t *records; /* the rover, then the bitmaps */
  char *base;
  uint32_t units;
  uint8_t has_fallback; /* not bool, which a C program that includes <shmemx.h> may define */
  shmemx_slab_t fallback;
} shmemx_pool_t;

SHMEMI_ABI_SIZE(shmemx_slab_t, 48);
SHMEMI_ABI_OFFSET(shmemx_slab_t, base, 0);
SHMEMI_ABI_OFFSET(shmemx_slab_t, records, 8);
SHMEMI_ABI_OFFSET(shmemx_slab_t, pages, 16);
SHMEMI_ABI_OFFSET(shmemx_slab_t, page_shift, 20);
SHMEMI_ABI_OFFSET(shmemx_slab_t, access, 24);
SHMEMI_ABI_OFFSET(shmemx_slab_t, classes, 28);
SHMEMI_ABI_OFFSET(shmemx_slab_t, class_bits, 32);
SHMEMI_ABI_OFFSET(shmemx_slab_t, cursor_mask, 36);
SHMEMI_ABI_OFFSET(shmemx_slab_t, set_words, 40);
SHMEMI_ABI_OFFSET(shmemx_slab_t, team, 44);
SHMEMI_ABI_OFFSET(shmemx_slab_t, strategy, 46);

SHMEMI_ABI_SIZE(shmemx_pool_t, 72);
SHMEMI_ABI_OFFSET(shmemx_pool_t, records, 0);
SHMEMI_ABI_OFFSET(shmemx_pool_t, base, 8);
SHMEMI_ABI_OFFSET(shmemx_pool_t, units, 16);
SHMEMI_ABI_OFFSET(shmemx_pool_t, has_fallback, 20);
SHMEMI_ABI_OFFSET(shmemx_pool_t, fallback, 24);

#endif
