/* The shared file that holds the program's variables while other PEs map them, with a copy of its
 * relocated constants. */
#ifndef PROCESS_STATIC_FILE_H
#define PROCESS_STATIC_FILE_H

#include <pthread.h>
#include <sys/types.h>

#include "process/executable.h"
#include "process/mappings.h"

/* An address and its offset in the file are equal modulo this, as huge pages require. */
enum { STATIC_FILE_ALIGNMENT = 2 << 20 };

typedef struct {
  pthread_mutex_t lock; /* held while pages move into or out of the file, and across a fork */
  char *contents;       /* a mapping of it that is always readable; NULL while there is no file */
  int fd;
  ino_t inode;
  char *first; /* the lowest address that it holds */
  size_t span; /* from there to the end of the highest range */
} static_file_t;

extern static_file_t static_file;

static inline size_t static_file_offset(const char *address) {
  return (uintptr_t)static_file.first % STATIC_FILE_ALIGNMENT +
         (size_t)(address - static_file.first);
}

static inline bool static_file_backs(const mapping_t *mapping) {
  return mapping->is_shared && mapping->inode == static_file.inode;
}

/* Moves the variables into the file, and keeps the protection of each page. Returns a status, which
 * is SHMEMX_ERR_UNSUPPORTED if another thread could not be kept from writing meanwhile. */
int static_file_share(void);

/* Moves them back into private memory and closes the file. If that fails, they stay where they are.
 */
void static_file_unshare(void);

/* For when no variable is in the file any more. */
void static_file_close(void);

/* A private copy of variables that are in the file, for mapping_destroy to free, or NULL. */
char *static_file_copy(const mapping_t *mapping);

#endif
