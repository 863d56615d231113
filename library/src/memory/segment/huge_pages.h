/* Huge pages for shared memory. By default Linux gives it none on a page fault, but since 6.1
 * MADV_COLLAPSE turns 2 MiB of it into one, in every process that maps it. A task does that for
 * each 2 MiB (an "extent") that the program has mostly touched, so memory that is barely touched
 * keeps its small pages and costs no more than before. A program can fill memory faster than that,
 * so the task also works ahead of it.
 *
 * A mapping's own task runs only while it finds work. After that one sweeper watches all mappings,
 * and starts the task again when there is more. So idle mappings cost the same in any number. */
#ifndef MEMORY_SEGMENT_HUGE_PAGES_H
#define MEMORY_SEGMENT_HUGE_PAGES_H

#include <stdbool.h>
#include <stddef.h>

enum { HUGE_PAGE_SHIFT = 21, HUGE_PAGE = 1 << HUGE_PAGE_SHIFT };

typedef struct huge_pages huge_pages_t;

/* A file of huge_file.h, or -1 if there is none or this size would not gain from it. */
int huge_pages_create_file(size_t size);

/* Looks after this PE's own mapping of a shared file, in which addresses and file offsets are equal
 * modulo 2 MiB. Returns NULL if the mapping is too small, or huge pages are off or not available.
 * The calls that follow do nothing with NULL, and one thread at a time may make them. */
huge_pages_t *huge_pages_open(char *base, size_t size, bool has_huge_faults);
void huge_pages_close(huge_pages_t *pages);

/* The extents that lie wholly in this range may become huge pages from now on. */
void huge_pages_allow(huge_pages_t *pages, const char *start, size_t size);
/* For memory that is about to be locked, and so will be resident anyway: they become huge pages now
 * or never. */
void huge_pages_fill(huge_pages_t *pages, char *start, size_t size);
/* No extent that overlaps this range may become one any more. This must come before its memory is
 * given back. */
void huge_pages_forbid(huge_pages_t *pages, const char *start, size_t size);

/* For the report, such as "512 MiB at most" or "off". */
void huge_pages_describe(const huge_pages_t *pages, char *text, size_t capacity);

/* For a system that does give shared memory huge pages on a fault: asks for them, or refuses them
 * if they are off. Every mapping needs it, since the one that touches a page first decides. */
void huge_pages_advise(void *mapping, size_t size);

/* Whether at least a quarter of the extent at this address has memory. */
bool extent_is_dense(char *extent);

#endif
