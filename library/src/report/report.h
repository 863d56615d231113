/* The report of ROCSHMEM_STATS: a section for each heap, slab and queue, kept until the end. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include <slabshmem/abi/slab_records.h>

enum { MAP_CELLS = 512, TIMELINE_POINTS = 240, RIVALS = 4 };

/* The part of a section that only heaps have. */
typedef struct {
  size_t extent; /* the bytes that the map covers: up to the highest block at the peak */
  unsigned char map[MAP_CELLS]; /* the percentage of each cell that is in use */
  uint64_t calls, calls_per_point;
  size_t timeline[TIMELINE_POINTS]; /* the most in use during each calls_per_point calls */
  struct {
    const char *name;
    size_t needs;   /* 0 if that is not known */
  } rivals[RIVALS]; /* the heap size that each built-in strategy would have needed */
} history_t;

typedef struct {
  char title[200];
  size_t size, peak;
  size_t waste, largest_free;
  const char *waste_is, *largest_free_is; /* when each was measured, such as "at the peak" */
  uint64_t requests[SHMEMI_SIZE_CLASSES]; /* by the logarithm of their size, rounded up */
  char huge_pages[64];                    /* what it got of them, or empty */
  bool has_history;
  history_t history;
} section_t;

/* Any thread may call it. */
void report_add(const section_t *section);

/* Collective over the job. Prints this PE's sections, and with writes_page PE 0 writes the page. */
void report_finish(int pe, int npes, bool writes_page);

#endif
