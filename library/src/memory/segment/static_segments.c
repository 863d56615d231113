#include "memory/segment/static_segments.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/sanitizer.h"
#include "base/system/os.h"
#include "bootstrap/placement.h"
#include "memory/segment/device_variables.h"
#include "memory/segment/huge_pages.h"
#include "memory/segment/segment.h"
#include "process/static_data.h"
#include "process/static_file.h"
#include "team/barrier.h"
#include "team/share_files.h"

typedef struct {
  uint64_t program;
  uint64_t is_symmetric;
} identity_t;

typedef enum { PEER_SYMMETRIC, PEER_PRIVATE, PEER_OTHER_PROGRAM } relation_t;

/* In the order of the executable's ranges. There are none if this PE's are not symmetric. */
static segment_t segments[MOST_STATIC_RANGES];
static int segment_count;
static huge_pages_t *huge_pages[MOST_STATIC_RANGES];
static char **window_peers;
static unsigned char *relations; /* a relation_t for each PE, or NULL if all PEs are alike */

/* The files of the node's other PEs, by their rank on the node. */
static struct {
  char *address;
  size_t size;
} peer_files[MOST_PES_ON_NODE];

static relation_t relation_to(int pe) { return relations ? relations[pe] : PEER_SYMMETRIC; }

static int describe_segments(void) {
  const executable_t *program = executable();
  for (int i = 0; i < program->range_count; i++) {
    const static_range_t *range = &program->ranges[i];
    segment_t *segment = &segments[segment_count++];
    *segment = (segment_t){.base = range->base,
                           .size = range->size,
                           .members = team_world->members,
                           .key = (uint64_t)i + 1,
                           .read_only = range->kind != RANGE_VARIABLES};
    if (range->kind == RANGE_CONSTANTS) continue;
    segment->peers = os_calloc((size_t)node.npes, sizeof *segment->peers);
    if (!segment->peers) return SHMEMX_ERR_NO_MEMORY;
    segment->peers[node.pe] = segment->base;
  }
  return SHMEMX_SUCCESS;
}

static int compare_programs(call_t call, uint64_t program) {
  identity_t own = {program, static_data_is_symmetric()};
  free(relations);
  relations = NULL;
  if (team_agree(team_world, call, &own, sizeof own)) return SHMEMX_SUCCESS;
  team_gather(team_world, call, &own, sizeof own);
  relations = os_calloc((size_t)node.npes, sizeof *relations);
  for (int pe = 0; relations && pe < node.npes; pe++) {
    const identity_t *other = team_gathered(team_world, pe);
    if (other->program != own.program)
      relations[pe] = PEER_OTHER_PROGRAM;
    else if (!other->is_symmetric)
      relations[pe] = PEER_PRIVATE;
  }
  return team_status(team_world, call, relations ? SHMEMX_SUCCESS : SHMEMX_ERR_NO_MEMORY);
}

static bool is_addressed_by_neighbour(void) {
  for (int rank = 0; static_data_is_symmetric() && rank < node.members.size; rank++) {
    int pe = members_pe(node.members, rank);
    if (pe != node.pe && relation_to(pe) == PEER_SYMMETRIC) return true;
  }
  return false;
}

/* Messages reach private variables too, but the node's other PEs and a network card need them to be
 * shared. */
static int share(void) {
  if (is_addressed_by_neighbour()) return static_data_share();
  if (node.one_sided && static_data_is_symmetric()) (void)static_file_share();
  return SHMEMX_SUCCESS;
}

/* The second comparison tells of any PE that could not share its own. */
static int share_if_needed(call_t call) {
  uint64_t program = node.npes > 1 ? executable_identity() : 0;
  int status = compare_programs(call, program);
  if (!status) status = team_status(team_world, call, share());
  return status ? status : compare_programs(call, program);
}

/* The ranges lie at the end of the file. What comes before them depends on where that PE's program
 * was loaded. */
static int map_peer(void *unused, int pe, int fd) {
  (void)unused;
  struct stat facts;
  if (!segment_count || relation_to(pe) != PEER_SYMMETRIC) return SHMEMX_SUCCESS;
  size_t size = fstat(fd, &facts) == 0 ? (size_t)facts.st_size : 0;
  char *address = os_map_shared(fd, size, STATIC_FILE_ALIGNMENT, NULL);
  if (!address) return SHMEMX_ERR_NO_MEMORY;
  int rank = members_rank(node.members, pe);
  peer_files[rank].address = address;
  peer_files[rank].size = size;

  const static_file_t *own = &static_file;
  SHMEMI_ASSERT(size >= own->span);
  char *first = address + (size - own->span);
  for (segment_t *segment = segments; segment < segments + segment_count; segment++)
    if (segment->peers) segment->peers[pe] = first + (segment->base - own->first);
  return SHMEMX_SUCCESS;
}

/* A PE whose variables are private has no file to give, and passes an empty one round. */
static int map_peers(void) {
  bool has_file = is_addressed_by_neighbour();
  int fd = has_file ? static_file.fd : os_shared_file(0);
  int status = team_share_files(team_world, fd, map_peer, NULL);
  if (!has_file && fd >= 0) close(fd);
  return status;
}

/* The hot path checks nothing, so it gets only a part that has no __device__ variable. */
static int open_window(const segment_t *segment) {
  shmemx_span_t gap = device_variables_longest_gap(segment->base, segment->size);
  window_peers = os_calloc((size_t)node.npes, sizeof *window_peers);
  if (!window_peers) return SHMEMX_ERR_NO_MEMORY;
  for (int pe = 0; pe < node.npes; pe++)
    if (segment->peers[pe]) window_peers[pe] = segment->peers[pe] + gap.offset;
  segment_set_window(WINDOW_STATIC,
                     &(segment_t){segment->base + gap.offset, gap.size, window_peers});
  return SHMEMX_SUCCESS;
}

static int add_segments(void) {
  const segment_t *largest = NULL;
  for (segment_t *segment = segments; segment < segments + segment_count; segment++) {
    segment->is_checked = asan_is_present();
    segment->is_file = static_file.contents && !segment->read_only;
    int status = segment_add(segment);
    if (status) return status;
    if (segment->read_only) continue;
    if (!largest || segment->size > largest->size) largest = segment;
    if (!static_file.contents) continue;
    placement_bind_memory(segment->base, segment->size);
    huge_pages_t *pages = huge_pages_open(segment->base, segment->size, false);
    huge_pages_allow(pages, segment->base, segment->size);
    huge_pages[segment - segments] = pages;
  }
  return largest && !largest->is_checked ? open_window(largest) : SHMEMX_SUCCESS;
}

int static_segments_open(const char *routine) {
  call_t call = {routine, CALL_INIT, 0};
  SHMEMI_ASSERT(segment_count == 0);
  int status = share_if_needed(call);
  if (!status) {
    int described = static_data_is_symmetric() ? describe_segments() : SHMEMX_SUCCESS;
    status = team_status(team_world, call, described);
  }
  if (!status) {
    status = map_peers();
    status = team_status(team_world, call, status ? status : add_segments());
  }
  if (!status) return status;
  return fail_because(status, "cannot share the program's static data: %s", failure_cause());
}

void static_segments_close(void) {
  segment_set_window(WINDOW_STATIC, NULL);
  free(window_peers);
  window_peers = NULL;
  for (; segment_count > 0; segment_count--) {
    huge_pages_close(huge_pages[segment_count - 1]);
    huge_pages[segment_count - 1] = NULL;
    segment_remove(&segments[segment_count - 1]);
    free(segments[segment_count - 1].peers);
  }
  for (int rank = 0; rank < MOST_PES_ON_NODE; rank++)
    os_unmap(peer_files[rank].address, peer_files[rank].size);
  memset(peer_files, 0, sizeof peer_files);
  free(relations);
  relations = NULL;
  static_data_unshare();
}

bool static_segments_same_program(int pe) { return relation_to(pe) != PEER_OTHER_PROGRAM; }

bool static_segments_allow(const void *address, int pe) {
  if (!executable_holds(address)) return true;
  if (device_variables_hold(address))
    return fail_because(false,
                        "the address %p is not symmetric: it stands for a __device__ variable; use "
                        "a heap of SHMEMX_MEM_DEVICE",
                        address);
  if (relation_to(pe) == PEER_SYMMETRIC) return true;
  return fail_because(false, "the address %p is static data, but PE %d %s; use shmem_malloc",
                      address, pe,
                      relation_to(pe) == PEER_OTHER_PROGRAM
                          ? "runs a different program"
                          : "could not share its own, since other threads were running");
}

bool static_segments_explain(const void *address) {
  Dl_info object;
  if (executable_holds(address) && !static_data_is_symmetric())
    return fail_because(true,
                        "the address %p is not symmetric: the program's static data stays private, "
                        "because %s; use shmem_malloc, or link the program with the library",
                        address, failure_cause());
  if (executable_holds(address) || !dladdr(address, &object)) return false;
  return fail_because(true,
                      "the address %p is not symmetric: it is a variable of the shared library "
                      "%.200s; use shmem_malloc, or define it in the executable",
                      address, basename(object.dli_fname));
}
