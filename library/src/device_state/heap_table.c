#include "device_state/heap_table.h"

#include <string.h>

#include "base/config.h"
#include "base/log.h"
#include "copy/service.h"
#include "gpu/own_gpu.h"
#include "memory/region/shortcut_range.h"
#include "process/executable.h"

/* In device memory. An entry keeps its index, since kernels search while others come and go. */
typedef struct {
  shmemi_reach_t heaps[MOST_KERNEL_HEAPS + 1];
  shmemi_bounds_t host_memory;
  uint64_t shortcut_name;
  char *peers[]; /* for each heap, by rank on the node */
} table_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static table_t *table;
static const region_t *regions[MOST_KERNEL_HEAPS];
static bool allows_own_memory;
static shmemi_bounds_t host_memory = {UINTPTR_MAX, 0};

static int write_host_memory(void) {
  shmemi_bounds_t bounds =
      allows_own_memory && !config.check ? host_memory : (shmemi_bounds_t){0, UINTPTR_MAX};
  return copy_now(&table->host_memory, &bounds, sizeof bounds);
}

int heap_table_open(shmemi_job_t *job) {
  static const table_t empty;
  size_t peers = sizeof(char *) * MOST_KERNEL_HEAPS * (size_t)node.members.size;
  pthread_mutex_lock(&lock);
  int status = gpu_alloc(&own_gpu, GPU_DEVICE, sizeof *table + peers, (void **)&table);
  if (!status) status = copy_now(table, &empty, sizeof empty);
  if (!status) status = write_host_memory();
  if (!status) {
    job->heaps = table->heaps;
    job->host_memory = &table->host_memory;
    job->shortcut_name = &table->shortcut_name;
  }
  pthread_mutex_unlock(&lock);
  return status;
}

void heap_table_close(void) {
  pthread_mutex_lock(&lock);
  gpu_free(&own_gpu, GPU_DEVICE, table);
  table = NULL;
  memset(regions, 0, sizeof regions);
  pthread_mutex_unlock(&lock);
}

int heap_table_write_peers(char **dest, const region_t *region) {
  char *peers[MOST_PES_ON_NODE] = {0};
  for (int rank = 0; rank < node.members.size && kernels_reach_peers(region); rank++)
    peers[rank] = region->segment.peers[members_pe(node.members, rank)];
  return copy_now(dest, peers, (size_t)node.members.size * sizeof *peers);
}

static size_t index_of(const region_t *region) {
  size_t index = 0;
  while (index < MOST_KERNEL_HEAPS && regions[index] != region) index++;
  return index;
}

static int write_size(size_t index, uint64_t size) {
  return copy_now(&table->heaps[index].size, &size, sizeof size);
}

/* An entry matches no address while its size is 0, so the size is stored last. */
static int add(const region_t *region) {
  const segment_t *segment = &region->segment;
  size_t index = index_of(NULL);
  if (index == MOST_KERNEL_HEAPS)
    return fail_because(SHMEMX_ERR_NO_MEMORY,
                        "a PE can have %d heaps and growing slabs that kernels reach, at most",
                        MOST_KERNEL_HEAPS);
  char **peers = table->peers + index * (size_t)node.members.size;
  shmemi_reach_t entry = {.base = segment->base,
                          .peers = peers,
                          .leaves_atomics_to_host = segment->memory == SHMEMX_MEM_PINNED,
                          .leaves_atomics_to_owner = segment->leaves_atomics_to_owner,
                          .lacks_some_pes = segment->members.size < node.npes,
                          .key = segment_short_key(segment)};
  int status = heap_table_write_peers(peers, region);
  if (!status) status = copy_now(&table->heaps[index], &entry, sizeof entry);
  size_t offset = shortcut_range_offset(region);
  uint64_t name = shmemi_symmetric_name(entry.key, 0) - offset;
  if (!status && offset != SIZE_MAX) status = copy_now(&table->shortcut_name, &name, sizeof name);
  if (!status) status = write_size(index, segment->size);
  if (!status) regions[index] = region;
  return status;
}

int heap_table_add(const region_t *region) {
  pthread_mutex_lock(&lock);
  int status = add(region);
  pthread_mutex_unlock(&lock);
  return status;
}

/* The base stays, since a search ends at the first entry that has none. */
void heap_table_remove(const region_t *region) {
  pthread_mutex_lock(&lock);
  size_t index = index_of(region);
  if (index < MOST_KERNEL_HEAPS) {
    regions[index] = NULL;
    write_size(index, 0);
  }
  pthread_mutex_unlock(&lock);
}

char *const *heap_table_copies(const segment_t *segment) {
  const region_t *region = (const region_t *)segment; /* if the table has it */
  pthread_mutex_lock(&lock);
  size_t index = index_of(region);
  pthread_mutex_unlock(&lock);
  bool is_reached = index < MOST_KERNEL_HEAPS && segment->memory != SHMEMX_MEM_MANAGED &&
                    kernels_reach_peers(region) && region->link != LINK_NONE;
  return is_reached ? table->peers + index * (size_t)node.members.size : NULL;
}

/* The bounds only widen, so a kernel may read one old and one new. */
static int include_host_memory(const char *base, size_t size) {
  host_memory.start = shmemi_min(host_memory.start, (uintptr_t)base);
  host_memory.end = shmemi_max(host_memory.end, (uintptr_t)base + size);
  return table && allows_own_memory ? write_host_memory() : SHMEMX_SUCCESS;
}

int heap_table_add_host_memory(const region_t *region) {
  pthread_mutex_lock(&lock);
  int status = include_host_memory(region->segment.base, region->segment.size);
  pthread_mutex_unlock(&lock);
  return status;
}

int heap_table_allow_own_memory(void) {
  const executable_t *program = executable();
  pthread_mutex_lock(&lock);
  for (int i = 0; i < program->range_count; i++)
    include_host_memory(program->ranges[i].base, program->ranges[i].size);
  allows_own_memory = true;
  int status = table ? write_host_memory() : SHMEMX_SUCCESS;
  pthread_mutex_unlock(&lock);
  return status;
}

void heap_table_forget_host_memory(void) {
  pthread_mutex_lock(&lock);
  allows_own_memory = false;
  host_memory = (shmemi_bounds_t){UINTPTR_MAX, 0};
  pthread_mutex_unlock(&lock);
}
