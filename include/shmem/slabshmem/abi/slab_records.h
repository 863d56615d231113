/* The records of a slab. The host sets them up and reads them, and threads change them.
 * A change here, or to their order in slab/records/records.h, needs a new SHMEMI_SLAB_LAYOUT.
 *
 * Terms:
 *   unit   16 bytes: the smallest block, and every block's alignment
 *   page   1 to 64 KiB: what bins and spans are made of
 *   leaf   64 pages, which share a word in every bitmap of pages
 *   bin    up to 32 pages, cut into the slots of one size class
 *   span   a block of whole pages
 *   run    a block of several slots, in a bin of a smaller class */
#ifndef SHMEMI_ABI_SLAB_RECORDS_H
#define SHMEMI_ABI_SLAB_RECORDS_H

#include "../../shmem.h"
#include "../arch/portable.h"
#include "mspace.h"
#include "slab_handle.h"

enum {
  SHMEMI_SLOT_SHIFT = 4,                           /* of a unit */
  SHMEMI_LEAST_PAGE_SHIFT = SHMEMI_SLOT_SHIFT + 6, /* so that a page fills a word of slot bits */
  SHMEMI_MOST_PAGE_SHIFT = 16,
  SHMEMI_MOST_PAGES = 1 << 24,
  SHMEMI_MOST_CLASSES = 104,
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

/* What a counted slab keeps for the report. */
typedef struct {
  uint64_t requests[SHMEMI_SIZE_CLASSES]; /* by the logarithm of their size, rounded up */
  shmemi_line_t waste;                    /* the bytes by which they were rounded up */
} shmemi_slab_counts_t;

/* How a growing slab's threads and the host tell each other of memory. It is in host memory, since
 * the program's calls can hold up the host's copies to the GPU. Each word has one writer. */
typedef struct {
  /* From threads. */
  uint64_t request; /* a serial number, then the first leaf and the end, of 20 bits each */
  uint64_t is_at_limit;
  /* From the host. */
  uint64_t reply;      /* the serial number of the last request that it has dealt with */
  uint64_t mappings;   /* so far, which shows that it is at work */
  uint64_t patience;   /* the polls for which a thread waits without such a sign */
  uint64_t mapped_end; /* the leaf after the last that has memory */
  uint64_t mapped[SHMEMI_MOST_PAGES / 64 / 64]; /* a bit for each leaf that has */
} shmemi_slab_link_t;
enum { SHMEMI_REQUEST_LEAF_BITS = 20 };

/* What threads know of a growing slab's memory. */
typedef struct {
  uint64_t link;     /* the address of its shmemi_slab_link_t */
  uint64_t top;      /* the page after the last that is present */
  uint64_t present;  /* how many pages are */
  uint64_t team_end; /* team blocks lie below this page */
  uint64_t has_told_limit;
  shmemx_slab_t handle; /* of any slab, for kernels that can take no struct */
  uint64_t padding[5];
} shmemi_slab_growth_t;

/* The start of every slab's records. A reset clears it from the rover on. */
typedef struct {
  shmemi_slab_counts_t counts;
  shmemi_slab_growth_t growth;
  shmemi_line_t rover;                    /* bins: the next page to try; single: the bump pointer */
  shmemi_line_t shards[SHMEMI_SHARDS];    /* bins: claims of pages under way; single: blocks */
  shmemi_ticket_lock_t lock;              /* of a dlmalloc slab */
  shmemi_line_t growth_turn;              /* see slab/bins/growth.h */
  shmemi_line_t pages_in_use;             /* with those that threads are looking for */
  shmemi_line_t followers;                /* the slots of runs, less the first of each */
  shmemi_line_t classes_in_use;           /* a bit for each, modulo 64 */
  uint64_t bins[SHMEMI_MOST_CLASSES + 8]; /* how many each class has */
} shmemi_slab_head_t;

/* After the head of a dlmalloc slab. Its chunks and buckets follow. */
typedef struct {
  uint64_t used, peak, blocks;
  shmemi_mspace_t space;
} shmemi_slab_mspace_t;

/* The summaries of a set of pages: a count of changes, the roots, which have a bit for each middle
 * word, and the middle words, which have one for each leaf. Each part starts a cache line. */
enum { SHMEMI_SET_CHANGES = 0, SHMEMI_SET_ROOTS = 16, SHMEMI_SET_MIDDLE = SHMEMI_SET_ROOTS + 64 };

/* A page's state word has a label in its upper half, and the reserved slots in the lower. A label
 * is 0, or one of these kinds with the details that they name. */
#define SHMEMI_BIN 0x40000000U  /* a bin's first page: the class, and above it the capacity */
#define SHMEMI_TAIL 0xc0000000U /* its other pages: the class, and above it the distance back */
#define SHMEMI_SPAN 0x80000000U /* a span's first page: its pages */
#define SHMEMI_KIND_MASK 0xc0000000U
enum {
  SHMEMI_CLASS_BITS = 8,
  SHMEMI_CLASS_MASK = 0xff,
  SHMEMI_NUMBER_MASK = 0xffff,
  SHMEMI_YOUNG = 1 << 29,   /* a cursor's bin that has not yet been full */
  SHMEMI_KEPT = 1 << 28,    /* a young bin that stays open when it is empty */
  SHMEMI_HAS_RUNS = 1 << 27 /* on a page in which a run has begun, and on its bin's first */
};

SHMEMI_ABI_SIZE(shmemi_line_t, 128);
SHMEMI_ABI_SIZE(shmemi_ticket_lock_t, 256);
SHMEMI_ABI_SIZE(shmemi_slab_counts_t, 512);
SHMEMI_ABI_OFFSET(shmemi_slab_counts_t, waste, 384);

SHMEMI_ABI_SIZE(shmemi_slab_link_t, 32816);
SHMEMI_ABI_OFFSET(shmemi_slab_link_t, is_at_limit, 8);
SHMEMI_ABI_OFFSET(shmemi_slab_link_t, reply, 16);
SHMEMI_ABI_OFFSET(shmemi_slab_link_t, mappings, 24);
SHMEMI_ABI_OFFSET(shmemi_slab_link_t, patience, 32);
SHMEMI_ABI_OFFSET(shmemi_slab_link_t, mapped_end, 40);

SHMEMI_ABI_SIZE(shmemi_slab_growth_t, 128);
SHMEMI_ABI_OFFSET(shmemi_slab_growth_t, top, 8);
SHMEMI_ABI_OFFSET(shmemi_slab_growth_t, present, 16);
SHMEMI_ABI_OFFSET(shmemi_slab_growth_t, team_end, 24);
SHMEMI_ABI_OFFSET(shmemi_slab_growth_t, has_told_limit, 32);
SHMEMI_ABI_OFFSET(shmemi_slab_growth_t, handle, 40);

SHMEMI_ABI_SIZE(shmemi_slab_head_t, 3456);
SHMEMI_ABI_OFFSET(shmemi_slab_head_t, growth, 512);
SHMEMI_ABI_OFFSET(shmemi_slab_head_t, rover, 640);
SHMEMI_ABI_OFFSET(shmemi_slab_head_t, shards, 768);
SHMEMI_ABI_OFFSET(shmemi_slab_head_t, lock, 1792);
SHMEMI_ABI_OFFSET(shmemi_slab_head_t, growth_turn, 2048);
SHMEMI_ABI_OFFSET(shmemi_slab_head_t, pages_in_use, 2176);
SHMEMI_ABI_OFFSET(shmemi_slab_head_t, followers, 2304);
SHMEMI_ABI_OFFSET(shmemi_slab_head_t, classes_in_use, 2432);
SHMEMI_ABI_OFFSET(shmemi_slab_head_t, bins, 2560);

SHMEMI_ABI_SIZE(shmemi_slab_mspace_t, 3232);
SHMEMI_ABI_OFFSET(shmemi_slab_mspace_t, used, 0);
SHMEMI_ABI_OFFSET(shmemi_slab_mspace_t, peak, 8);
SHMEMI_ABI_OFFSET(shmemi_slab_mspace_t, blocks, 16);
SHMEMI_ABI_OFFSET(shmemi_slab_mspace_t, space, 24);

#ifdef __cplusplus
extern "C" {
#endif
/* A CPU thread deals with its own request or news, where a kernel's waits for the host's thread. */
SHMEMI_EXPORT void shmemi_slab_serve(shmemi_slab_link_t *link);
#ifdef __cplusplus
}
#endif

#endif
