/* The records of a slab. The host sets them up and reads them, and threads change them.
 * A change here, or to their order in slab/records.h, needs a new SHMEMI_SLAB_LAYOUT. */
#ifndef SHMEMI_ABI_SLAB_RECORDS_H
#define SHMEMI_ABI_SLAB_RECORDS_H

#include "../arch/portable.h"
#include "mspace.h"
#include "slab_handle.h"

enum {
  SHMEMI_SLOT_SHIFT = 4, /* a unit, which is the smallest block and every block's alignment */
  SHMEMI_LEAST_PAGE_SHIFT = SHMEMI_SLOT_SHIFT + 6, /* so that a page fills a word of slot bits */
  SHMEMI_MOST_PAGES = 1 << 18,
  SHMEMI_MOST_CLASSES = 160,
  SHMEMI_SHARDS = 8, /* of a counter that all threads add to */
  SHMEMI_SIZE_CLASSES = 48
};

/* A word with a cache line to itself. */
typedef struct {
  uint64_t value, padding[15];
} shmemi_line_t;

typedef struct {
  shmemi_line_t next, serving;
} shmemi_ticket_lock_t;

/* What a counted slab keeps for the report. It outlasts a reset. */
typedef struct {
  uint64_t requests[SHMEMI_SIZE_CLASSES]; /* by the logarithm of their size, rounded up */
  shmemi_line_t waste;                    /* the bytes by which they were rounded up */
} shmemi_slab_counts_t;

/* The start of every slab's records. */
typedef struct {
  shmemi_slab_counts_t counts;
  shmemi_line_t rover;                 /* bins: the next page to try; single: the bump pointer */
  shmemi_line_t shards[SHMEMI_SHARDS]; /* bins: claims of pages under way; single: blocks */
  shmemi_ticket_lock_t lock;
  shmemi_line_t pages_in_use;
  shmemi_line_t classes_in_use;       /* a bit for each, modulo 64 */
  uint64_t bins[SHMEMI_MOST_CLASSES]; /* how many each class has */
} shmemi_slab_head_t;

/* After the head of a dlmalloc slab. Its chunks and buckets follow. */
typedef struct {
  uint64_t used, peak, blocks;
  shmemi_mspace_t space;
} shmemi_slab_mspace_t;

/* The words of a set of pages: a root, a count of changes, up to 64 middle words, and the leaves,
 * which have a bit for each page. Each part starts a cache line. */
enum {
  SHMEMI_SET_CHANGES = 16,
  SHMEMI_SET_MIDDLE = 32,
  SHMEMI_SET_LEAVES = SHMEMI_SET_MIDDLE + 64
};

/* A page's state word has a label in its upper half, and the reserved slots in the lower. A label
 * is 0, or one of these kinds with the details that they name. */
#define SHMEMI_BIN 0x40000000U  /* a bin's first page: the class, and above it the capacity */
#define SHMEMI_TAIL 0xc0000000U /* its other pages: the class, and above it the distance back */
#define SHMEMI_SPAN 0x80000000U /* a large block's first page: its pages */
#define SHMEMI_KIND_MASK 0xc0000000U
enum { SHMEMI_CLASS_BITS = 8, SHMEMI_CLASS_MASK = 0xff };

SHMEMI_ABI_SIZE(shmemi_line_t, 128);
SHMEMI_ABI_OFFSET(shmemi_line_t, value, 0);

SHMEMI_ABI_SIZE(shmemi_ticket_lock_t, 256);
SHMEMI_ABI_OFFSET(shmemi_ticket_lock_t, next, 0);
SHMEMI_ABI_OFFSET(shmemi_ticket_lock_t, serving, 128);

SHMEMI_ABI_SIZE(shmemi_slab_counts_t, 512);
SHMEMI_ABI_OFFSET(shmemi_slab_counts_t, requests, 0);
SHMEMI_ABI_OFFSET(shmemi_slab_counts_t, waste, 384);

SHMEMI_ABI_SIZE(shmemi_slab_head_t, 3456);
SHMEMI_ABI_OFFSET(shmemi_slab_head_t, counts, 0);
SHMEMI_ABI_OFFSET(shmemi_slab_head_t, rover, 512);
SHMEMI_ABI_OFFSET(shmemi_slab_head_t, shards, 640);
SHMEMI_ABI_OFFSET(shmemi_slab_head_t, lock, 1664);
SHMEMI_ABI_OFFSET(shmemi_slab_head_t, pages_in_use, 1920);
SHMEMI_ABI_OFFSET(shmemi_slab_head_t, classes_in_use, 2048);
SHMEMI_ABI_OFFSET(shmemi_slab_head_t, bins, 2176);

SHMEMI_ABI_SIZE(shmemi_slab_mspace_t, 3232);
SHMEMI_ABI_OFFSET(shmemi_slab_mspace_t, used, 0);
SHMEMI_ABI_OFFSET(shmemi_slab_mspace_t, peak, 8);
SHMEMI_ABI_OFFSET(shmemi_slab_mspace_t, blocks, 16);
SHMEMI_ABI_OFFSET(shmemi_slab_mspace_t, space, 24);

#endif
