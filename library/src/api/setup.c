/* Starting and stopping the library, and asking about the job. */

#include <slabshmem/compat/rocshmem_entry.h>

#include "api/entry.h"
#include "api/heap_setup.h"
#include "base/config.h"
#include "bootstrap/placement.h"
#include "gpu/job/tables.h"
#include "gpu/own_gpu.h"
#include "memory/region/static_segments.h"
#include "memory/slab/slab.h"
#include "process/static_data.h"
#include "report/report.h"
#include "transport/messages/client.h"
#include "transport/staging/gpu_access.h"
#include "transport/staging/queue.h"

library_t library;
static bool writes_page;

static bool is_active(void) { return library.depth > 0; }

static void set_state(pe_state_t state) { node_pe_control(node.pe)->state = state; }

/* The last barrier. Returns whether all PEs came to it in the same way. */
static bool meet_at_end(const char *routine, bool is_exiting) {
  queues_drain();
  rma_quiet(routine);
  set_state(is_exiting ? PE_FINALIZING_AT_EXIT : PE_FINALIZING);
  teams_send_exit_notices(is_exiting);
  bool alike =
      team_agree(team_world, (call_t){routine, CALL_FINALIZE, 0}, &is_exiting, sizeof is_exiting);
  teams_receive_exit_notices();
  set_state(PE_ACTIVE);
  job_require(routine, heaps_conclude(routine));
  slabs_conclude();
  if (config.stats) report_finish(node.pe, node.npes, writes_page);
  /* So that a PE which finds damage can still end the whole job. */
  if (config.check) team_sync(team_world, (call_t){routine, CALL_FINALIZE, 0});
  return alike;
}

/* Nothing is unmapped, since other threads and later exit handlers may still use the library. */
static void finalize_at_exit(void) {
  if (!is_active() || !meet_at_end("exit", true)) set_state(PE_EXITING);
  writes_page = false;
}

static void connect_once(const char *routine) {
  if (node.control) return;
  static_data_prepare();
  config_read(false); /* for the transport; a bad value is reported once the PEs can agree on it */
  if (!node_connect() || !ending_watch(finalize_at_exit, is_active) ||
      !teams_open(&tables_team_listener) || (!node_is_whole_job() && remote_open()))
    job_fail(routine, "%s", failure_cause());
  job_require(routine, static_segments_open(routine));
}

static void print_start_up(void) {
  if (node.pe == 0 && (config.version || config.info))
    printf("%s %s, OpenSHMEM %d.%d, GPU support: %s\n", SHMEM_VENDOR_STRING, SLABSHMEM_VERSION,
           SHMEM_MAJOR_VERSION, SHMEM_MINOR_VERSION, gpu_backend());
  if (node.pe == 0 && config.info) config_print(stdout);
  fflush(stdout);
  team_sync(team_world, (call_t){"shmem_init", CALL_INIT, 0});
  if (!config.info) return;

  char gpu[64] = "none";
  int device = own_gpu_index();
  if (device >= 0) snprintf(gpu, sizeof gpu, "%d (%s)", device, gpu_bus_id(device).text);
  printf("PE %d of %d: processors %s%s, NUMA nodes %s, GPU %s\n", node.pe, node.npes,
         placement.cpus, placement.crowded ? " (shared)" : "", placement.numa_nodes, gpu);
  fflush(stdout);
}

/* rocSHMEM's programs use the default heap from the CPU and from kernels alike. */
static void choose_as_rocshmem(heap_options_t *options) {
  if (config.heap_allocator == ALLOCATOR_COARSE) {
    options->memory = SHMEMX_MEM_DEVICE;
  } else if (gpu_has_fine_grain() && gpu_count()) {
    options->memory = SHMEMX_MEM_DEVICE;
    options->grain = config.heap_allocator == ALLOCATOR_FINE ? GRAIN_FINE : GRAIN_UNCACHED;
  } else {
    options->memory = SHMEMX_MEM_PINNED;
  }
}

static void open_default_heap(call_t call, bool is_rocshmem) {
  heap_options_t options = {(shmemx_mem_t)config.heap_memory,
                            config.heap_strategy[0] ? config.heap_strategy : NULL, config.heap_size,
                            .is_default = true};
  if (is_rocshmem && !config.names_heap_memory) choose_as_rocshmem(&options);
  if (heap_set_up(team_world, call.routine, options, &library.heap))
    job_fail(call.routine, "cannot make the symmetric heap: %s", failure_cause());
  const segment_t *segment = &library.heap->region.segment;
  if (segment->memory <= SHMEMX_MEM_PINNED && !segment->ledger)
    segment_set_window(WINDOW_HEAP, segment);
}

/* These three must be the same on all PEs, so one PE's wish holds for all. */
static void agree_on_settings(call_t call) {
  config.check = team_highest(team_world, call, config.check);
  config.stats = team_highest(team_world, call, config.stats);
  writes_page = team_highest(team_world, call, node.pe == 0 && config.stats_file[0]);
}

static void start(const char *routine, int thread_level, bool is_rocshmem) {
  connect_once(routine);
  call_t call = {routine, CALL_INIT, 0};
  library.thread_level = (int)team_highest(
      team_world, call, shmemi_max((uint64_t)thread_level, (uint64_t)library.thread_level));
  if (library.depth++) return;

  if (!config_read(node.pe == 0)) job_fail(routine, "%s", failure_cause());
  agree_on_settings(call);
  print_start_up();
  open_default_heap(call, is_rocshmem);
  shortcuts.npes = (unsigned)node.npes;
}

ROUTINE(void, shmem_init, (void)) { start(NAME, SHMEM_THREAD_SERIALIZED, false); }

ROUTINE(int, shmem_init_thread, (int requested, int *provided)) {
  if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE) {
    log_line(NAME, "%d is not one of the SHMEM_THREAD_* levels", requested);
    return SHMEMX_ERR_INVALID;
  }
  start(NAME, requested, false);
  if (provided) *provided = library.thread_level;
  return 0;
}

void shmemi_rocshmem_connect(void) { connect_once("rocshmem_my_pe"); }

void shmemi_rocshmem_init(int thread_level) { start("rocshmem_init", thread_level, true); }

ROUTINE(void, start_pes, (int npes)) {
  (void)npes;
  if (!is_active()) start(NAME, SHMEM_THREAD_SERIALIZED, false);
}

ROUTINE(void, shmem_finalize, (void)) {
  if (!is_active() || ending_has_begun()) return;
  if (library.depth > 1) {
    rma_quiet(NAME);
    team_sync(team_world, (call_t){NAME, CALL_BARRIER, 0});
    library.depth--;
    return;
  }
  meet_at_end(NAME, false);
  shortcuts.npes = 0;
  segment_set_window(WINDOW_HEAP, NULL);
  contexts_destroy(SHMEM_TEAM_INVALID);
  tables_close();
  gpu_access_close();
  slabs_close();
  heaps_close();
  teams_close();
  library = (library_t){0};
  fflush(stdout);
}

ROUTINE(void, shmem_global_exit, (int status)) { job_exit(status); }

ROUTINE(void, shmem_query_initialized, (int *initialized)) { *initialized = is_active(); }

ROUTINE(void, shmem_query_thread, (int *provided)) {
  require_initialized(NAME);
  *provided = library.thread_level;
}

static int when_connected(const char *routine, int value) {
  if (!node.control) require_initialized(routine);
  return value;
}

ROUTINE(int, shmem_my_pe, (void)) { return when_connected(NAME, node.pe); }
ROUTINE(int, shmem_n_pes, (void)) { return when_connected(NAME, node.npes); }
ROUTINE(int, _my_pe, (void)) { return when_connected(NAME, node.pe); }
ROUTINE(int, _num_pes, (void)) { return when_connected(NAME, node.npes); }

ROUTINE(void, shmem_info_get_version, (int *major, int *minor)) {
  *major = SHMEM_MAJOR_VERSION;
  *minor = SHMEM_MINOR_VERSION;
}

ROUTINE(void, shmem_info_get_name, (char *name)) {
  memcpy(name, SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
}

ROUTINE(void, shmem_pcontrol, (int level, ...)) { (void)level; }

void shmemi_fail(const char *routine, const char *message) { job_fail(routine, "%s", message); }
