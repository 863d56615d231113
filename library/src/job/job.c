#include "job/job.h"

#include "base/config.h"
#include "bootstrap/launchers.h"
#include "bootstrap/placement.h"
#include "collectives/buffer.h"
#include "copy/service.h"
#include "device_state/heap_access.h"
#include "device_state/state.h"
#include "gpu/own_gpu.h"
#include "job/connection.h"
#include "job/deadlock.h"
#include "job/heap_setup.h"
#include "memory/region/shortcut_range.h"
#include "memory/slab/slab.h"
#include "messages/client.h"
#include "network/networks.h"
#include "process/ending.h"
#include "process/mpi/lifetime.h"
#include "queue/queue.h"
#include "report/report.h"
#include "rma/rma.h"
#include "team/leader_barrier.h"

library_t library;
static bool writes_page;
static bool starts_as_rocshmem;
static bool has_synced_at_exit; /* all PEs are in exit, and the job lives on for their handlers */

static bool is_active(void) { return library.depth > 0; }

static void set_state(pe_state_t state) {
  atomic_store_explicit(&node_pe_control(node.pe)->state, state, memory_order_release);
}

/* Returns whether all PEs came to this barrier in the same way. */
static bool leavers_barrier(const char *routine, bool is_exiting) {
  set_state(is_exiting ? PE_FINALIZING_AT_EXIT : PE_FINALIZING);
  teams_send_exit_notices(is_exiting);
  bool alike =
      team_agree(team_world, (call_t){routine, CALL_FINALIZE, 0}, &is_exiting, sizeof is_exiting);
  teams_receive_exit_notices();
  set_state(PE_ACTIVE);
  return alike;
}

/* The same after completing this PE's work. The first such barrier also checks and reports. */
static bool final_barrier(const char *routine, bool is_exiting) {
  queues_drain();
  rma_quiet(routine);
  bool alike = leavers_barrier(routine, is_exiting);
  if (has_synced_at_exit) return alike;
  job_require(routine, heaps_conclude(routine));
  slabs_conclude();
  if (config.stats) report_finish(node.pe, node.npes, writes_page);
  /* So that a PE which finds damage can still end the whole job. */
  if (config.check) team_sync(team_world, (call_t){routine, CALL_FINALIZE, 0});
  return alike;
}

/* This comes while the GPU's runtime still works. Nothing is unmapped, and other nodes stay within
 * reach, since other threads and later exit handlers may still use the library. */
static void finalize_at_exit(void) {
  if (ending_has_begun()) return;
  has_synced_at_exit = is_active() && final_barrier("exit", true);
  if (!has_synced_at_exit) set_state(PE_EXITING);
  node_leave();
  if (!has_synced_at_exit || node_is_whole_job()) {
    connection_part_at_exit();
  } else if (node.bootstrap.ops->is_mpi) {
    connection_keep_at_exit();
    mpi_keep_for_exit_handlers();
  }
}

/* A PE serves the other nodes until their exit handlers are done too. */
static void part_after_exit_handlers(void) {
  if (!has_synced_at_exit) return;
  bool serves_others = !node_is_whole_job() && !ending_has_begun();
  if (serves_others) {
    remote_quiet();
    leavers_barrier("exit", true);
  }
  set_state(PE_EXITING);
  if (serves_others) connection_part_at_exit();
}

static const ending_listener_t ENDING_LISTENER = {is_active, finalize_at_exit,
                                                  part_after_exit_handlers};

#ifdef SLABSHMEM_WITH_MPI
/* The program is finalizing MPI under a job. One that spans nodes through MPI must end now. */
static void leave_mpi(void) {
  if (node.network != &network_mpi) return;
  if (is_active() && !node_is_whole_job()) final_barrier("MPI_Finalize", false);
  remote_disconnect();
}

static const mpi_listener_t FINALIZE_LISTENER = {leave_mpi, network_mpi_cancel_receives,
                                                 ending_leave_if_begun};
#endif

static int open_connection(const char *routine, bootstrap_t bootstrap) {
#ifdef SLABSHMEM_WITH_MPI
  mpi_set_listener(&FINALIZE_LISTENER);
#endif
  return connection_open(bootstrap, routine, &ENDING_LISTENER);
}

static int bootstrap_as_launched(bootstrap_t *bootstrap) {
  launched_t launched = config.bootstrap == BOOTSTRAP_NONE ? LAUNCHED_ALONE : launchers_detect();
  *bootstrap = bootstrap_alone();
#ifdef SLABSHMEM_WITH_MPI
  if (launched == LAUNCHED_WITH_MPI) return bootstrap_open_world(bootstrap);
#endif
  return launched == LAUNCHED_ALONE ? SHMEMX_SUCCESS : SHMEMX_ERR_UNSUPPORTED;
}

void job_connect(const char *routine) {
  bootstrap_t bootstrap;
  if (node.control) return;
  connection_prepare();
  job_require(routine, bootstrap_as_launched(&bootstrap));
  job_require(routine, open_connection(routine, bootstrap));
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
  } else if (gpu_has_fine_grain() && gpu_count() && gpu_is_open_to_cpu(own_gpu_index())) {
    options->memory = SHMEMX_MEM_DEVICE;
    options->needs.is_whole = true;
  } else {
    options->memory = SHMEMX_MEM_PINNED;
  }
}

static int open_default_heap(call_t call, bool is_rocshmem) {
  heap_options_t options = {(shmemx_mem_t)config.heap_memory,
                            config.heap_strategy[0] ? config.heap_strategy : NULL, config.heap_size,
                            .is_default = true};
  if (is_rocshmem && !config.names_heap_memory) choose_as_rocshmem(&options);
  int status = heap_set_up(team_world, call.routine, options, &library.heap);
  if (status) return fail_because(status, "cannot make the symmetric heap: %s", failure_cause());
  const segment_t *segment = &library.heap->region.segment;
  if (segment->memory <= SHMEMX_MEM_PINNED && !segment->ledger)
    segment_set_window(WINDOW_HEAP, segment);
  return SHMEMX_SUCCESS;
}

/* These three must be the same on all PEs, so one PE's wish holds for all. */
static void agree_on_settings(call_t call) {
  config.check = team_highest(team_world, call, config.check);
  config.stats = team_highest(team_world, call, config.stats);
  writes_page = team_highest(team_world, call, node.pe == 0 && config.stats_file[0]);
}

/* Collective over a connected job. Returns the same status on all PEs. */
static int activate(const char *routine, int thread_level, bool is_rocshmem) {
  call_t call = {routine, CALL_INIT, 0};
  library.thread_level = (int)team_highest(
      team_world, call, shmemi_max((uint64_t)thread_level, (uint64_t)library.thread_level));
  if (library.depth++) return SHMEMX_SUCCESS;
  ranges_open(gpu_profiler());
  RANGE(routine, 0);

  int status = team_status(team_world, call,
                           config_read(node.pe == 0) ? SHMEMX_SUCCESS : SHMEMX_ERR_INVALID);
  if (status) return status;
  agree_on_settings(call);
  print_start_up();
  status = open_default_heap(call, is_rocshmem);
  if (!status && is_rocshmem) status = heap_access_allow_own_memory(routine);
  if (status) return status;
  shortcuts.npes = (unsigned)node.npes;
  deadlock_watch();
  return SHMEMX_SUCCESS;
}

/* After the job's last barrier, or after a start that has failed on all PEs. */
static void close_job(void) {
  connection_part();
  shortcuts.npes = 0;
  segment_set_window(WINDOW_HEAP, NULL);
  device_state_close();
  route_allow_own_gpu_memory(false);
  copy_close();
  buffers_close();
  slabs_close();
  heaps_close();
  shortcut_range_close();
  library = (library_t){0};
  has_synced_at_exit = false;
  fflush(stdout);
  connection_close();
}

void job_start(const char *routine, int thread_level, bool is_rocshmem) {
  job_connect(routine);
  job_require(routine, activate(routine, thread_level, is_rocshmem));
}

void job_start_as_rocshmem(bool is_rocshmem) { starts_as_rocshmem = is_rocshmem; }

void job_disconnect_if_idle(const char *routine) {
  if (!node.control || is_active()) return;
  team_sync(team_world, (call_t){routine, CALL_FINALIZE, 0});
  close_job();
}

int job_begin_start(int pe, int npes) {
  if (node.control)
    return fail_because(SHMEMX_ERR_INVALID, "this process is in a job; call shmem_finalize first");
  log_set_pe(pe);
  if (pe < 0 || pe >= npes)
    return fail_because(SHMEMX_ERR_INVALID, "there is no PE %d in a job of %d", pe, npes);
  connection_prepare();
  return SHMEMX_SUCCESS;
}

int job_finish_start(const char *routine, int status, const bootstrap_t *bootstrap) {
  bool has_bootstrap = status == SHMEMX_SUCCESS;
  if (!status) status = open_connection(routine, *bootstrap);
  if (!status) status = activate(routine, SHMEM_THREAD_MULTIPLE, starts_as_rocshmem);
  log_failure(routine, status);
  if (status && has_bootstrap) close_job();
  return status;
}

void job_end(const char *routine) {
  RANGE(routine, 0);
  final_barrier(routine, false);
  close_job();
}
