#include "gpu/job/tables.h"

#include <string.h>

#include "base/config.h"
#include "gpu/job/proxy.h"
#include "gpu/own_gpu.h"
#include "process/ending.h"

enum { MOST_HEAPS = 256, MOST_TEAM_WORDS = 128 };

/* In device memory. For each heap it has the peers of the heap, and then those of its meeting
 * place. */
typedef struct {
  uint64_t tickets;
  shmemi_team_t teams[MOST_TEAMS];
  shmemi_reach_t heaps[MOST_HEAPS];
  char *peers[];
} tables_t;

/* A heap keeps its index, since kernels may be running while others come and go. */
typedef struct {
  heap_t *heap, *meeting;
  uint64_t serial;
} entry_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static shmemi_listener_t *listeners;
static shmemi_job_t job;
static tables_t *tables;
static entry_t entries[MOST_HEAPS];

/* A listener that fails has no code for this GPU, or is still being loaded. Its kernels say so. */
static int publish(void) {
  bool is_done = gpu_fill_job(&job, own_gpu.stream);
  for (const shmemi_listener_t *listener = listeners; listener; listener = listener->next)
    listener->fill(&job, own_gpu.stream);
  return is_done ? SHMEMX_SUCCESS
                 : fail_because(SHMEMX_ERR_GPU, "the GPU could not take the job's constants");
}

void shmemi_job_listen(shmemi_listener_t *listener) {
  if (listener->layout != SHMEMI_JOB_LAYOUT)
    job_fail("shmemx_device.h",
             "the program was compiled with another release's headers; compile it again");
  pthread_mutex_lock(&lock);
  listener->next = listeners;
  listeners = listener;
  if (tables) publish();
  pthread_mutex_unlock(&lock);
}

void shmemi_job_unlisten(shmemi_listener_t *listener) {
  pthread_mutex_lock(&lock);
  shmemi_listener_t **link = &listeners;
  while (*link != listener) link = &(*link)->next;
  *link = listener->next;
  pthread_mutex_unlock(&lock);
}

bool tables_have_listeners(void) { return listeners != NULL; }

static size_t bytes_for_each_team(const team_t *team) {
  size_t words = 1;
  for (int distance = 1; distance < team->members.size; distance *= SHMEMI_FAN_OUT + 1)
    words += 2 * (size_t)shmemi_signals_in_round(team->members.size, distance);
  return words * sizeof(uint64_t);
}

size_t tables_meeting_size(const team_t *team) { return MOST_TEAMS * bytes_for_each_team(team); }

static char **peers_of(const entry_t *entry, bool of_meeting) {
  return tables->peers + (2 * (entry - entries) + of_meeting) * node.members.size;
}

static bool can_host(const entry_t *entry, const team_t *team) {
  return entry->meeting && members_contain(entry->meeting->region.segment.members, team->members);
}

static size_t offset_in(const entry_t *entry, const team_t *team) {
  return (size_t)team_index(team) * bytes_for_each_team(entry->meeting->region.team);
}

/* A team meets in the oldest place that spans it, which is the same one on all its PEs. */
static shmemi_team_t describe(const team_t *team) {
  shmemi_team_t view = {team->members, team->rank, team_handle(team)};
  const entry_t *oldest = NULL;
  for (const entry_t *entry = entries; entry < entries + job.heap_count; entry++)
    if (can_host(entry, team) && (!oldest || entry->serial < oldest->serial)) oldest = entry;
  if (!oldest) return view;
  view.offset = offset_in(oldest, team);
  view.words = (uint64_t *)(void *)(oldest->meeting->region.segment.base + view.offset);
  view.peers = peers_of(oldest, true);
  return view;
}

bool tables_let_team_meet(const team_t *team) {
  pthread_mutex_lock(&lock);
  bool can = team->members.size == 1 || describe(team).words;
  pthread_mutex_unlock(&lock);
  return can;
}

static int publish_teams(void) {
  static shmemi_team_t views[MOST_TEAMS];
  for (uintptr_t slot = 0; slot < MOST_TEAMS; slot++)
    views[slot] = team_at(slot) ? describe(team_at(slot)) : (shmemi_team_t){0};
  job.world = views[team_index(team_world)];
  int status = own_gpu_copy(tables->teams, views, sizeof views);
  return status ? status : publish();
}

/* A team that goes leaves its words as zeros, for the next one in its slot. */
static void observe_team(const team_t *team, bool is_made) {
  static const uint64_t zeros[MOST_TEAM_WORDS];
  pthread_mutex_lock(&lock);
  if (!tables) {
    pthread_mutex_unlock(&lock);
    return;
  }
  shmemi_team_t view = is_made ? describe(team) : (shmemi_team_t){0};
  int status = own_gpu_copy(&tables->teams[team_index(team)], &view, sizeof view);
  for (const entry_t *entry = entries; !is_made && !status && entry < entries + job.heap_count;
       entry++)
    if (can_host(entry, team))
      status = own_gpu_copy(entry->meeting->region.segment.base + offset_in(entry, team), zeros,
                            bytes_for_each_team(team));
  pthread_mutex_unlock(&lock);
  if (status) job_fail(is_made ? "shmem_team_split" : "shmem_team_destroy", "%s", failure_cause());
}

static void add_team(const team_t *team) { observe_team(team, true); }
static void remove_team(const team_t *team) { observe_team(team, false); }

const team_listener_t tables_team_listener = {add_team, remove_team};

static void close_tables(void) {
  job = (shmemi_job_t){0};
  if (tables) publish();
  proxy_stop();
  gpu_free(&own_gpu, GPU_DEVICE, tables);
  tables = NULL;
  memset(entries, 0, sizeof entries);
}

static int open_tables(void) {
  const uint64_t no_tickets = 0;
  job = (shmemi_job_t){node.pe, node.npes, node.members, .checks = config.check,
                       .team_count = MOST_TEAMS};
  int status = own_gpu_open();
  if (!status)
    status = gpu_alloc(&own_gpu, GPU_DEVICE,
                       sizeof *tables + sizeof(char *) * 2 * MOST_HEAPS * (size_t)node.members.size,
                       (void **)&tables);
  if (!status) status = own_gpu_copy(&tables->tickets, &no_tickets, sizeof no_tickets);
  if (!status) status = proxy_start(&job.mailbox);
  if (status) return status;
  job.reports_waits = node.members.size > 1 && gpu_takes_turns(&own_gpu);
  job.heaps = tables->heaps;
  job.teams = tables->teams;
  job.tickets = &tables->tickets;
  return publish_teams();
}

int tables_open(void) {
  pthread_mutex_lock(&lock);
  int status = tables ? SHMEMX_SUCCESS : open_tables();
  if (status) close_tables();
  pthread_mutex_unlock(&lock);
  return status;
}

void tables_close(void) {
  pthread_mutex_lock(&lock);
  close_tables();
  pthread_mutex_unlock(&lock);
}

static int upload_peers(char **dest, const region_t *region) {
  char *peers[MOST_PES_ON_NODE];
  bool is_mapped = region->segment.memory != SHMEMX_MEM_PINNED || region->shares_pages;
  for (int rank = 0; rank < node.members.size; rank++)
    peers[rank] = is_mapped ? region->segment.peers[members_pe(node.members, rank)] : NULL;
  return own_gpu_copy(dest, peers, (size_t)node.members.size * sizeof *peers);
}

static int publish_heap(const entry_t *entry, shmemi_reach_t reach) {
  uint32_t index = (uint32_t)(entry - entries);
  if (index < SHMEMI_FIRST_HEAPS) job.first_heaps[index] = reach;
  if (index >= job.heap_count) job.heap_count = index + 1;
  int status = own_gpu_copy(&tables->heaps[index], &reach, sizeof reach);
  return status ? status : publish_teams();
}

static entry_t *entry_of(const heap_t *heap) {
  for (entry_t *entry = entries; entry < entries + MOST_HEAPS; entry++)
    if (entry->heap == heap) return entry;
  return NULL;
}

static int add_heap(heap_t *heap, heap_t *meeting) {
  static uint64_t added;
  const segment_t *segment = &heap->region.segment;
  entry_t *entry = entry_of(NULL);
  if (!entry)
    return fail_because(SHMEMX_ERR_NO_MEMORY, "a PE can have %d heaps that kernels reach, at most",
                        MOST_HEAPS);
  *entry = (entry_t){heap, meeting, added++};
  int status = upload_peers(peers_of(entry, false), &heap->region);
  if (!status && meeting) status = upload_peers(peers_of(entry, true), &meeting->region);
  return status ? status
                : publish_heap(
                      entry, (shmemi_reach_t){segment->base, segment->size, peers_of(entry, false),
                                              segment->memory == SHMEMX_MEM_PINNED});
}

int tables_add_heap(heap_t *heap) {
  pthread_mutex_lock(&lock);
  int status = add_heap(heap, heap->meeting);
  pthread_mutex_unlock(&lock);
  return status;
}

void tables_remove_heap(const heap_t *heap) {
  pthread_mutex_lock(&lock);
  entry_t *entry = entry_of(heap);
  if (entry) {
    *entry = (entry_t){0};
    publish_heap(entry, (shmemi_reach_t){0});
  }
  pthread_mutex_unlock(&lock);
}
