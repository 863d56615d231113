/* The settings that come from the environment. */
#ifndef BASE_CONFIG_H
#define BASE_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define CONFIG_AUTOMATIC SIZE_MAX
enum { CONFIG_TEXT_BYTES = 4096 };
enum { TRANSPORT_AUTO, TRANSPORT_MPI, TRANSPORT_UCX };
enum { BOOTSTRAP_AUTO, BOOTSTRAP_NONE };
enum { SWITCH_OFF, SWITCH_ON, SWITCH_AUTO };
enum { ALLOCATOR_AUTO, ALLOCATOR_COARSE, ALLOCATOR_FINE, ALLOCATOR_UNCACHED };

typedef struct {
  char heap_strategy[CONFIG_TEXT_BYTES]; /* empty: the default for the kind of memory */
  size_t heap_size;                      /* or CONFIG_AUTOMATIC */
  size_t nvshmem_heap_size;              /* or 0 */
  int heap_memory;                       /* a shmemx_mem_t */
  bool names_heap_memory;
  int heap_allocator;
  size_t slab_size; /* or 0 */
  int slab_strategy;
  size_t lowlat_size;
  size_t staging_size;
  int huge_pages; /* SWITCH_OFF, SWITCH_ON or SWITCH_AUTO */
  int transport;
  int bootstrap;
  double bootstrap_timeout; /* in seconds */
  char bootstrap_ifname[CONFIG_TEXT_BYTES];
  double peer_timeout;               /* in seconds */
  double wait_warning, wait_timeout; /* in seconds, or 0 for never */
  bool mpi_threads;
  bool check;
  bool stats;
  char stats_file[CONFIG_TEXT_BYTES];
  bool version, info, debug;
} config_t;

extern config_t config;

/* Indexed by shmemx_mem_t and by SHMEMI_SLAB_*, and ended by NULL. */
extern const char *const MEMORY_NAMES[];
extern const char *const SLAB_STRATEGY_NAMES[];

/* Fills config. Returns false, with a failure_cause, at the first bad value. */
bool config_read(bool warn);

/* ROCSHMEM_MPI_THREADS alone, since the program may start MPI before config_read has run. A bad
 * value counts as on here, and config_read reports it later. */
bool config_wants_mpi_threads(void);

/* Lists every variable with its value, its default and its meaning. */
void config_print(FILE *out);

#endif
