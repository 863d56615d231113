#include "device_state/team_table.h"

#include <string.h>

#include "copy/service.h"
#include "device_state/channels.h"
#include "device_state/control_layout.h"
#include "device_state/heap_table.h"
#include "gpu/own_gpu.h"
#include "process/ending.h"

/* In device memory. */
typedef struct {
  shmemi_team_t teams[MOST_TEAMS];
  const int *lists[MOST_MEMBER_LISTS];
  char *peers[]; /* for each control heap, by rank on the node */
} table_t;

typedef struct {
  const region_t *region;
  uint64_t serial;
} control_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static table_t *table;
static shmemi_team_t written[MOST_TEAMS]; /* what the table holds */
/* In device memory. Freeing one would wait for all kernels, so it stays for its number's next list.
 */
static int *lists[MOST_MEMBER_LISTS];
static control_t controls[MOST_KERNEL_HEAPS];
static size_t controls_used; /* no entry beyond these has been */

static char **peers_of(const control_t *control) {
  return table->peers + (control - controls) * node.members.size;
}

static bool covers(const control_t *control, const team_t *team) {
  return control->region && team->members.size > 1 &&
         members_contain(control->region->segment.members, team->members);
}

/* A team's flags are in the oldest control heap that covers it, so all its PEs pick the same. */
static const control_t *oldest_control(const team_t *team) {
  const control_t *oldest = NULL;
  for (const control_t *control = controls; control < controls + controls_used; control++)
    if (covers(control, team) && (!oldest || control->serial < oldest->serial)) oldest = control;
  return oldest;
}

static shmemi_team_t describe(const team_t *team) {
  if (!team) return (shmemi_team_t){0};
  const control_t *oldest = oldest_control(team);
  return oldest ? control_describe(oldest->region, peers_of(oldest), team)
                : (shmemi_team_t){team->members, team->rank, team_handle(team)};
}

static int write_list(members_t members) {
  if (!shmemi_is_listed(members)) return SHMEMX_SUCCESS;
  int number = shmemi_list_number(members);
  int **list = &lists[number];
  int status = SHMEMX_SUCCESS;
  if (!*list)
    status = gpu_alloc(&own_gpu, GPU_DEVICE, (size_t)node.npes * sizeof **list, (void **)list);
  if (!status)
    status = copy_now(*list, member_lists[number]->pes, (size_t)members.size * sizeof **list);
  return status ? status : copy_now((void *)&table->lists[number], (void *)list, sizeof *list);
}

static int write_lists(const team_t *team) {
  int status = write_list(team->members);
  return status ? status : write_list(team->near);
}

/* An entry holds no team while its size is 0, so a new one gets its size last. */
static int write_entry(size_t slot, const team_t *team) {
  shmemi_team_t entry = describe(team);
  int size = entry.members.size;
  int status = SHMEMX_SUCCESS;
  entry.members.size = written[slot].members.size;
  if (team && (!entry.members.size || entry.words != written[slot].words))
    status = copy_now(&table->teams[slot], &entry, sizeof entry);
  if (!status && size != entry.members.size)
    status = copy_now(&table->teams[slot].members.size, &size, sizeof size);
  entry.members.size = size;
  if (!status) written[slot] = entry;
  return status;
}

/* After a control heap has come or gone. Entries that keep their flags are not touched. */
static int rewrite_entries(void) {
  int status = SHMEMX_SUCCESS;
  for (size_t slot = 0; slot < MOST_TEAMS && !status; slot++)
    if (written[slot].members.size) status = write_entry(slot, team_at(slot));
  return status;
}

int team_table_open(shmemi_job_t *job) {
  size_t peers = sizeof(char *) * MOST_KERNEL_HEAPS * (size_t)node.members.size;
  pthread_mutex_lock(&lock);
  for (size_t slot = 0; slot < MOST_TEAMS; slot++) written[slot] = describe(team_at(slot));
  int status = gpu_alloc(&own_gpu, GPU_DEVICE, sizeof *table + peers, (void **)&table);
  if (!status) status = copy_now(table->teams, written, sizeof written);
  for (size_t slot = 0; slot < MOST_TEAMS && !status; slot++) {
    const team_t *team = team_at(slot);
    if (team) status = write_lists(team);
  }
  if (!status) job->teams = table->teams;
  if (!status) job->lists = table->lists;
  job->team_count = MOST_TEAMS;
  pthread_mutex_unlock(&lock);
  return status;
}

void team_table_close(void) {
  pthread_mutex_lock(&lock);
  gpu_free(&own_gpu, GPU_DEVICE, table);
  for (int **list = lists; table && list < lists + MOST_MEMBER_LISTS; list++) {
    gpu_free(&own_gpu, GPU_DEVICE, *list);
    *list = NULL;
  }
  table = NULL;
  memset(controls, 0, sizeof controls);
  controls_used = 0;
  pthread_mutex_unlock(&lock);
}

static void add_team(const team_t *team) {
  pthread_mutex_lock(&lock);
  int status = table ? write_lists(team) : SHMEMX_SUCCESS;
  if (table && !status) status = write_entry((size_t)team_index(team), team);
  pthread_mutex_unlock(&lock);
  job_require("shmem_team_split", status);
}

static void remove_team(const team_t *team) {
  job_require("shmem_team_destroy", channel_close(team));
  pthread_mutex_lock(&lock);
  int status = table ? write_entry((size_t)team_index(team), NULL) : SHMEMX_SUCCESS;
  for (const control_t *control = controls; !status && control < controls + controls_used;
       control++)
    if (covers(control, team)) status = control_clear(control->region, team);
  pthread_mutex_unlock(&lock);
  job_require("shmem_team_destroy", status);
}

const team_listener_t team_table_listener = {add_team, remove_team};

/* NULL finds a vacant one. */
static control_t *control_of(const region_t *region) {
  for (control_t *control = controls; control < controls + MOST_KERNEL_HEAPS; control++)
    if (control->region == region) return control;
  return NULL;
}

int team_table_add_control_heap(const region_t *region) {
  static uint64_t added;
  pthread_mutex_lock(&lock);
  control_t *control = control_of(NULL);
  int status = control ? heap_table_write_peers(peers_of(control), region)
                       : fail_because(SHMEMX_ERR_NO_MEMORY,
                                      "a PE can have %d heaps that kernels reach, at most",
                                      MOST_KERNEL_HEAPS);
  if (!status) {
    *control = (control_t){region, added++};
    controls_used = shmemi_max(controls_used, (size_t)(control - controls) + 1);
    status = rewrite_entries();
  }
  pthread_mutex_unlock(&lock);
  return status;
}

void team_table_remove_control_heap(const region_t *region) {
  pthread_mutex_lock(&lock);
  control_t *control = control_of(region);
  if (control) {
    control->region = NULL;
    rewrite_entries();
  }
  pthread_mutex_unlock(&lock);
}

shmemi_team_t team_table_world(void) {
  pthread_mutex_lock(&lock);
  shmemi_team_t world = written[team_index(team_world)];
  pthread_mutex_unlock(&lock);
  return world;
}

const region_t *team_table_control_of(const team_t *team) {
  pthread_mutex_lock(&lock);
  const control_t *control = oldest_control(team);
  pthread_mutex_unlock(&lock);
  return control ? control->region : NULL;
}
