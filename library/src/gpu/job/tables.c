#include "gpu/job/tables.h"

#include <string.h>

#include "base/config.h"
#include "copy/service.h"
#include "gpu/job/modules.h"
#include "gpu/offload.h"
#include "gpu/own_gpu.h"
#include "process/ending.h"
#include "process/executable.h"
#include "proxy/proxy.h"

enum { MOST_HEAPS = 256 };

/* Packet buffers take memory, so only small teams in the first slots have them. */
enum { PACKET_TEAMS = 32, MOST_PACKET_PES = 16 };
enum { PACKET_BYTES_PER_PE = 2 * SHMEMI_PACKETS_PER_SENDER * SHMEMI_PACKET_BYTES };

/* In device memory. For each heap, peers has the addresses of the node's copies of the heap, and
 * then those of its meeting place: the internal heap that holds the control words of teams. */
typedef struct {
  uint64_t tickets;
  shmemi_team_t teams[MOST_TEAMS];
  shmemi_reach_t heaps[MOST_HEAPS];
  char *peers[];
} tables_t;

/* A heap or growing slab keeps its index, since kernels may be running while others come and go. */
typedef struct {
  const region_t *region;
  const heap_t *meeting;
  uint64_t serial;
} entry_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static shmemi_listener_t *listeners;
static shmemi_job_t job;
static tables_t *tables;
static entry_t entries[MOST_HEAPS];

static bool allows_own_memory;
static uintptr_t host_start = UINTPTR_MAX, host_end; /* around all symmetric host memory */

/* A listener that fails has no code for this GPU, or is still being loaded. Its kernels say so. */
static int publish(void) {
  job.own_start = host_end;
  job.own_size = allows_own_memory && job.npes && !job.checks ? host_start - host_end : 0;
  bool is_done = gpu_fill(&own_gpu, &(shmemi_listener_t){.fill = gpu_fill_job}, &job);
  for (const shmemi_listener_t *listener = listeners; listener; listener = listener->next)
    gpu_fill(&own_gpu, listener, &job);
  return is_done ? modules_fill(&job)
                 : fail_because(SHMEMX_ERR_GPU, "the GPU could not take the job's constants");
}

void tables_require_layout(int layout) {
  if (layout != SHMEMI_JOB_LAYOUT)
    job_fail("shmemx_device.h",
             "the program was compiled with another release's headers; compile it again");
}

void shmemi_job_listen(shmemi_listener_t *listener) {
  tables_require_layout(listener->layout);
  pthread_mutex_lock(&lock);
  listener->next = listeners;
  listeners = listener;
  if (tables || job.dev_heap.access) publish();
  pthread_mutex_unlock(&lock);
}

void shmemi_job_unlisten(shmemi_listener_t *listener) {
  pthread_mutex_lock(&lock);
  shmemi_listener_t **link = &listeners;
  while (*link != listener) link = &(*link)->next;
  *link = listener->next;
  pthread_mutex_unlock(&lock);
}

int tables_add_module(void *module) {
  pthread_mutex_lock(&lock);
  int status = modules_add(module);
  if (!status) status = modules_fill(&job);
  pthread_mutex_unlock(&lock);
  return status;
}

int tables_remove_module(void *module) {
  pthread_mutex_lock(&lock);
  int status = modules_remove(module);
  pthread_mutex_unlock(&lock);
  return status;
}

int tables_set_dev_heap(shmemx_slab_t slab) {
  pthread_mutex_lock(&lock);
  job.dev_heap = slab;
  int status = publish();
  pthread_mutex_unlock(&lock);
  return status;
}

bool tables_have_listeners(void) {
  pthread_mutex_lock(&lock);
  bool has_any = listeners || modules_exist();
  pthread_mutex_unlock(&lock);
  return has_any;
}

static size_t word_bytes(const team_t *team) {
  size_t words = SHMEMI_TEAM_FLAGS;
  for (int distance = 1; distance < team->members.size; distance *= SHMEMI_FAN_OUT + 1)
    words += 2 * (size_t)shmemi_signals_in_round(team->members.size, distance);
  return words * sizeof(uint64_t);
}

static size_t packet_bytes(const team_t *team) {
  return shmemi_min((size_t)team->members.size, MOST_PACKET_PES) * PACKET_BYTES_PER_PE;
}

/* A meeting place has control words for every slot, and then the packet buffers. */
size_t tables_meeting_size(const team_t *team) {
  return MOST_TEAMS * word_bytes(team) + PACKET_TEAMS * packet_bytes(team);
}

static char **peers_of(const entry_t *entry, bool of_meeting) {
  return tables->peers + (2 * (entry - entries) + of_meeting) * node.members.size;
}

static bool can_host(const entry_t *entry, const team_t *team) {
  return entry->meeting && team->members.size > 1 &&
         members_contain(entry->meeting->region.segment.members, team->members);
}

/* Whether kernels reach the peers' copies that this process has mapped. */
static bool is_mapped(const region_t *region) {
  return region->backing != &backing_pinned || region->shares_pages;
}

static shmemi_team_t describe_in(const entry_t *entry, const team_t *team) {
  const region_t *region = &entry->meeting->region;
  size_t slot = (size_t)team_index(team);
  size_t offset = slot * word_bytes(region->team);
  size_t packets = MOST_TEAMS * word_bytes(region->team) + slot * packet_bytes(region->team);
  bool has_packets = slot < PACKET_TEAMS && team->members.size <= MOST_PACKET_PES &&
                     team->near.size == team->members.size && is_mapped(region) &&
                     region->link != LINK_NONE;
  return (shmemi_team_t){team->members,
                         team->rank,
                         team_handle(team),
                         (uint64_t *)(void *)(region->segment.base + offset),
                         peers_of(entry, true),
                         (uint32_t)offset,
                         has_packets ? (uint32_t)(packets - offset) : 0};
}

/* A team meets in the oldest place that spans it, which is the same one on all its PEs. */
static shmemi_team_t describe(const team_t *team) {
  const entry_t *oldest = NULL;
  for (const entry_t *entry = entries; entry < entries + job.heap_count; entry++)
    if (can_host(entry, team) && (!oldest || entry->serial < oldest->serial)) oldest = entry;
  return oldest ? describe_in(oldest, team)
                : (shmemi_team_t){team->members, team->rank, team_handle(team)};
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
  int status = copy_now(tables->teams, views, sizeof views);
  return status ? status : publish();
}

/* A team that goes leaves zeros behind, for the next one in its slot. */
static int clear_team(const entry_t *entry, const team_t *team) {
  static char zeros[MOST_PACKET_PES * PACKET_BYTES_PER_PE];
  shmemi_team_t view = describe_in(entry, team);
  int status = copy_now(view.words, zeros, word_bytes(team));
  if (status || !view.packets) return status;
  return copy_now((char *)view.words + view.packets, zeros, packet_bytes(team));
}

static void observe_team(const team_t *team, bool is_made) {
  pthread_mutex_lock(&lock);
  if (!tables) {
    pthread_mutex_unlock(&lock);
    return;
  }
  shmemi_team_t view = is_made ? describe(team) : (shmemi_team_t){0};
  int status = copy_now(&tables->teams[team_index(team)], &view, sizeof view);
  for (const entry_t *entry = entries; !is_made && !status && entry < entries + job.heap_count;
       entry++)
    if (can_host(entry, team)) status = clear_team(entry, team);
  pthread_mutex_unlock(&lock);
  if (status) job_fail(is_made ? "shmem_team_split" : "shmem_team_destroy", "%s", failure_cause());
}

static void add_team(const team_t *team) { observe_team(team, true); }
static void remove_team(const team_t *team) { observe_team(team, false); }

const team_listener_t tables_team_listener = {add_team, remove_team};

static void close_tables(void) {
  job = (shmemi_job_t){.dev_heap = job.dev_heap};
  if (tables) publish();
  proxy_stop();
  offload_close();
  gpu_free(&own_gpu, GPU_DEVICE, tables);
  tables = NULL;
  memset(entries, 0, sizeof entries);
}

static int open_tables(void) {
  const uint64_t no_tickets = 0;
  job = (shmemi_job_t){node.pe,
                       node.npes,
                       node.members,
                       .checks = config.check,
                       .team_count = MOST_TEAMS,
                       .dev_heap = job.dev_heap};
  int status = own_gpu_open();
  if (!status)
    status = gpu_alloc(&own_gpu, GPU_DEVICE,
                       sizeof *tables + sizeof(char *) * 2 * MOST_HEAPS * (size_t)node.members.size,
                       (void **)&tables);
  if (!status) status = copy_now(&tables->tickets, &no_tickets, sizeof no_tickets);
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

static void include_host_memory(const char *base, size_t size) {
  host_start = shmemi_min(host_start, (uintptr_t)base);
  host_end = shmemi_max(host_end, (uintptr_t)base + size);
}

int tables_add_host_region(const region_t *region) {
  pthread_mutex_lock(&lock);
  include_host_memory(region->segment.base, region->segment.size);
  int status = job.own_size ? publish() : SHMEMX_SUCCESS;
  pthread_mutex_unlock(&lock);
  return status;
}

int tables_allow_own_memory(void) {
  const executable_t *program = executable();
  pthread_mutex_lock(&lock);
  for (int i = 0; i < program->range_count; i++)
    include_host_memory(program->ranges[i].base, program->ranges[i].size);
  allows_own_memory = true;
  int status = tables ? publish() : SHMEMX_SUCCESS;
  pthread_mutex_unlock(&lock);
  return status;
}

void tables_close(void) {
  pthread_mutex_lock(&lock);
  allows_own_memory = false;
  host_start = UINTPTR_MAX;
  host_end = 0;
  close_tables();
  pthread_mutex_unlock(&lock);
}

static int upload_peers(char **dest, const region_t *region) {
  char *peers[MOST_PES_ON_NODE];
  for (int rank = 0; rank < node.members.size; rank++)
    peers[rank] = is_mapped(region) ? region->segment.peers[members_pe(node.members, rank)] : NULL;
  return copy_now(dest, peers, (size_t)node.members.size * sizeof *peers);
}

static int publish_heap(const entry_t *entry, shmemi_reach_t reach) {
  uint32_t index = (uint32_t)(entry - entries);
  if (index < SHMEMI_FIRST_HEAPS) job.first_heaps[index] = reach;
  if (index >= job.heap_count) job.heap_count = index + 1;
  int status = copy_now(&tables->heaps[index], &reach, sizeof reach);
  return status ? status : publish_teams();
}

/* The shortcut never passes from one live heap to another, since a running kernel could see half of
 * that change. */
static void offer_shortcut(const segment_t *segment) {
  if (job.shortcut.size || job.checks || segment->memory != SHMEMX_MEM_DEVICE ||
      segment->leaves_atomics_to_owner)
    return;
  job.shortcut = (shmemi_shortcut_t){segment->base, segment->size - shmemi_min(segment->size, 8),
                                     .key = segment_short_key(segment)};
  for (int i = 0; i < SHMEMI_SHORTCUT_PES && node.members.start + i < node.npes; i++)
    job.shortcut.peers[i] = segment->peers[node.members.start + i];
}

static entry_t *entry_of(const region_t *region) {
  for (entry_t *entry = entries; entry < entries + MOST_HEAPS; entry++)
    if (entry->region == region) return entry;
  return NULL;
}

static int add_region(const region_t *region, const heap_t *meeting) {
  static uint64_t added;
  const segment_t *segment = &region->segment;
  entry_t *entry = entry_of(NULL);
  if (!entry)
    return fail_because(SHMEMX_ERR_NO_MEMORY,
                        "a PE can have %d heaps and growing slabs that kernels reach, at most",
                        MOST_HEAPS);
  *entry = (entry_t){region, meeting, added++};
  offer_shortcut(segment);
  int status = upload_peers(peers_of(entry, false), region);
  if (!status && meeting) status = upload_peers(peers_of(entry, true), &meeting->region);
  return status ? status
                : publish_heap(
                      entry, (shmemi_reach_t){segment->base, segment->size, peers_of(entry, false),
                                              segment->memory == SHMEMX_MEM_PINNED,
                                              segment->leaves_atomics_to_owner,
                                              segment_short_key(segment)});
}

int tables_add_region(const region_t *region, const heap_t *meeting) {
  pthread_mutex_lock(&lock);
  int status = add_region(region, meeting);
  pthread_mutex_unlock(&lock);
  return status;
}

void tables_remove_region(const region_t *region) {
  pthread_mutex_lock(&lock);
  entry_t *entry = entry_of(region);
  if (entry) {
    if (job.shortcut.base == region->segment.base) job.shortcut = (shmemi_shortcut_t){0};
    *entry = (entry_t){0};
    publish_heap(entry, (shmemi_reach_t){0});
  }
  pthread_mutex_unlock(&lock);
}
