/* The shared file that holds the program's variables, and a copy of its relocated constants. */
#ifndef PROCESS_STATIC_FILE_H
#define PROCESS_STATIC_FILE_H

#include <sys/types.h>

#include "process/executable.h"

/* An address and its offset in the file are equal modulo this, as huge pages require. */
enum { STATIC_FILE_ALIGNMENT = 2 << 20 };

typedef struct {
  bool is_mapped; /* over the variables; the other fields mean something only then */
  int fd;
  ino_t inode;
  char *first; /* the lowest address that it holds */
  size_t span; /* from there to the end of the highest range */
} static_file_t;

static inline size_t static_file_offset(const static_file_t *file, const char *address) {
  return (uintptr_t)file->first % STATIC_FILE_ALIGNMENT + (size_t)(address - file->first);
}

/* Copies the static data into a new file, and maps that over the variables. Returns a status, which
 * is SHMEMX_ERR_UNSUPPORTED if another thread could not be kept from writing meanwhile. */
int static_file_map(static_file_t *file);

/* False if the program has closed the descriptor, and perhaps opened something else in its place.
 */
bool static_file_is_open(const static_file_t *file);

/* A private copy of a range of variables, for os_unmap to free, or NULL. */
void *static_file_copy(const static_file_t *file, const static_range_t *range);

#endif
