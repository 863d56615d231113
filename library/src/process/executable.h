/* What the loader knows about the running program: where its static data lies, which program it is,
 * and how it came by this library. */
#ifndef PROCESS_EXECUTABLE_H
#define PROCESS_EXECUTABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_STATIC_RANGES = 16 };

typedef enum {
  RANGE_VARIABLES, /* .data and .bss, in whole pages */
  RANGE_RELOCATED, /* constants that hold addresses, and so differ between processes; whole pages */
  RANGE_CONSTANTS  /* the same in every process that runs the program */
} range_kind_t;

typedef struct {
  char *base;
  size_t size;
  range_kind_t kind;
} static_range_t;

typedef struct {
  static_range_t ranges[MOST_STATIC_RANGES];
  int range_count;
  bool links_library; /* false if the library came through dlopen */
} executable_t;

const executable_t *executable(void);

bool executable_holds(const void *address);

/* Equal in two processes only if they run the same program. */
uint64_t executable_identity(void);

#endif
