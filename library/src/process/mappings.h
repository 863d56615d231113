/* What the kernel has mapped under the program's variables, and calls that change it.
 *
 * These are safe while other threads are paused, and inside fork. They do not allocate, and they
 * go past the C library's mmap, in which MPI, UCX and the sanitizers have hooks that take locks. */
#ifndef PROCESS_MAPPINGS_H
#define PROCESS_MAPPINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Pages of variables that have the same protection and the same kind of memory. */
typedef struct {
  char *base;
  size_t size;
  int protection;
  bool is_shared;
  ino_t inode; /* 0 for anonymous memory */
  char *copy;  /* for the caller's use */
} mapping_t;

typedef struct {
  mapping_t *items;
  size_t count, capacity;
} mapping_list_t;

/* Adds the mappings of variables from start to end, to a list that begins as zeros. The calls for
 * one list may add each page once. Returns 0 or an errno value. */
int mappings_list(mapping_list_t *list, const char *start, const char *end);
void mappings_free(mapping_list_t *list);

/* Anonymous memory, or NULL. */
char *mapping_create(size_t size);
void mapping_destroy(void *base, size_t size);

/* These put something in the mapping's place, with its protection, and return 0 or an errno value.
 */
int mapping_replace_by_file(const mapping_t *mapping, int fd, size_t offset);
int mapping_replace_by_alias(const mapping_t *mapping, char *shared);
int mapping_replace_by_copy(const mapping_t *mapping, char *copy);

#endif
