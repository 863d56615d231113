/* The starts and heaps behind the rocSHMEM and NVSHMEM headers. */
#include "api/compat/compat.h"

#include <slabshmem/compat/entry.h>

#include "api/entry.h"
#include "base/config.h"
#include "device_state/heap_access.h"
#include "gpu/runtime/gpu.h"
#include "job/heap_setup.h"

/* NVSHMEM's programs may choose their GPU after the start. So they allocate from a heap of their
 * own, which is made later, and the default heap stays in host memory. */
static struct {
  int depth; /* of nested initializations */
  shmemx_heap_t heap;
} nvshmem;

static int refuse(const char *routine, int status, const char *cause) {
  log_line(routine, "%s", cause);
  return status;
}

/* Both libraries count a second initialization, whichever way it names. */
static int nest(const char *routine, shmemi_start_t start) {
#ifdef SLABSHMEM_WITH_MPI
  if (start.mpi_comm) compat_numbers_in(start.mpi_comm, &start.pe, &start.npes);
#endif
  if (start.pe != node.pe || start.npes != node.npes)
    return refuse(routine, SHMEMX_ERR_INVALID,
                  "this process is in a job of other PEs; finalize that one first");
  return pshmem_init_thread(SHMEM_THREAD_MULTIPLE, NULL);
}

/* Starts on a communicator or from an id. */
static int start_on(const char *routine, const shmemi_start_t *start) {
  if (library.depth) return nest(routine, *start);
  job_disconnect_if_idle(routine);
  if (start->id) return shmemx_init_uniqueid(start->id, start->pe, start->npes);
#ifdef SLABSHMEM_WITH_MPI
  return compat_init_comm(start->mpi_comm);
#else
  return refuse(routine, SHMEMX_ERR_UNSUPPORTED, "this build has no MPI; start from a unique id");
#endif
}

int shmemi_rocshmem_start(const shmemi_start_t *start) {
  job_start_as_rocshmem(true);
  int status = start_on("rocshmem_init_attr", start);
  job_start_as_rocshmem(false);
  return status;
}

int shmemi_nvshmem_status(void) { return library.depth && nvshmem.depth ? 1 + !!nvshmem.heap : 0; }

int shmemi_nvshmem_start(const shmemi_start_t *start, int thread_level) {
  const char *routine = "nvshmem_init";
  if (!library.depth) memset(&nvshmem, 0, sizeof nvshmem); /* shmem_finalize may have ended a job */
  int status = start && (start->mpi_comm || start->id) ? start_on("nvshmemx_init_attr", start)
                                                       : pshmem_init_thread(thread_level, NULL);
  if (status || nvshmem.depth++) return status;
  job_require(routine, team_open_across_nodes(routine));
  bool can_choose_later = !config.names_heap_memory && gpu_count() && gpu_chosen() < 0;
  if (!team_highest(team_world, (call_t){routine, CALL_INIT, 0}, can_choose_later))
    shmemi_nvshmem_heap(routine);
  return SHMEMX_SUCCESS;
}

shmemx_heap_t shmemi_nvshmem_heap(const char *routine) {
  if (!shmemi_nvshmem_status())
    job_fail(routine, "the library is not initialized; call nvshmem_init first");
  if (nvshmem.heap) return nvshmem.heap;
  heap_options_t options = {SHMEMX_MEM_DEVICE,
                            config.heap_strategy[0] ? config.heap_strategy : NULL, config.heap_size,
                            .least_size = config.nvshmem_heap_size};
  if (config.names_heap_memory)
    nvshmem.heap = SHMEMX_HEAP_DEFAULT;
  else if (heap_set_up(team_world, routine, options, &nvshmem.heap))
    job_fail(routine, "cannot make the symmetric heap: %s", failure_cause());
  job_require(routine, heap_access_allow_own_memory(routine));
  return nvshmem.heap;
}

/* The heap may have to end before the job, which the program can have started with shmem_init. */
void shmemi_nvshmem_finalize(void) {
  if (!shmemi_nvshmem_status()) return;
  if (--nvshmem.depth == 0) {
    if (library.depth > 1 && nvshmem.heap != SHMEMX_HEAP_DEFAULT) shmemx_heap_destroy(nvshmem.heap);
    nvshmem.heap = NULL;
  }
  pshmem_finalize();
}
