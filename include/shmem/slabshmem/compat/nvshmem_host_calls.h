// The NVSHMEM calls that only the host makes. <nvshmem.h> includes it after its own declarations.
#ifndef SHMEMI_COMPAT_NVSHMEM_HOST_CALLS_H
#define SHMEMI_COMPAT_NVSHMEM_HOST_CALLS_H

#include "nvshmem_routines.h"

// NVSHMEM's own tests take this from its headers.
#define NVSHMEMI_ERROR_PRINT(...) (fprintf(stderr, __VA_ARGS__), (void)fputc('\n', stderr))

// Starting and stopping.

typedef struct nvshmemx_uniqueid_t {
  shmemx_uniqueid_t internal;
} nvshmemx_uniqueid_t;

typedef struct nvshmemx_init_attr_t {
  int version;  // unused, since programs often leave it unset
  void *mpi_comm;
  struct {
    struct {
      const nvshmemx_uniqueid_t *id;
      int myrank, nranks;
    } uid_args;
  } args;
} nvshmemx_init_attr_t;

// clang-format off
#ifdef __cplusplus
#define SHMEMI_NV_ZEROS {}
#else
#define SHMEMI_NV_ZEROS {0}
#endif
#define NVSHMEMX_UNIQUEID_INITIALIZER SHMEMI_NV_ZEROS
#define NVSHMEMX_INIT_ATTR_INITIALIZER SHMEMI_NV_ZEROS
#define NVSHMEM_TEAM_CONFIG_INITIALIZER SHMEMI_NV_ZEROS
// clang-format on

SHMEMI_FOR_HOST int nvshmemx_get_uniqueid(nvshmemx_uniqueid_t *id) {
  return shmemx_get_uniqueid(id ? &id->internal : NULL) ? NVSHMEMX_ERROR_INTERNAL : 0;
}

SHMEMI_FOR_HOST int nvshmemx_set_attr_uniqueid_args(int myrank, int nranks,
                                                    const nvshmemx_uniqueid_t *id,
                                                    nvshmemx_init_attr_t *attr) {
  if (!id || !attr) return NVSHMEMX_ERROR_INVALID_VALUE;
  attr->args.uid_args.id = id;
  attr->args.uid_args.myrank = myrank;
  attr->args.uid_args.nranks = nranks;
  return NVSHMEMX_SUCCESS;
}

SHMEMI_FOR_HOST int nvshmemx_set_attr_mpi_comm_args(void *mpi_comm, nvshmemx_init_attr_t *attr) {
  if (!mpi_comm || !attr) return NVSHMEMX_ERROR_INVALID_VALUE;
  attr->mpi_comm = mpi_comm;
  return NVSHMEMX_SUCCESS;
}

// A start that fails ends the process, as NVSHMEM's does. Most programs ignore the result.
SHMEMI_FOR_HOST int shmemi_nv_start(const char *routine, const shmemi_start_t *start,
                                    int thread_level) {
  int status = shmemi_nvshmem_start(start, thread_level);
  if (status) shmemi_fail(routine, shmemx_strerror(status));
  return NVSHMEMX_SUCCESS;
}

SHMEMI_FOR_HOST void nvshmem_init(void) {
  shmemi_nv_start(__func__, NULL, SHMEM_THREAD_SERIALIZED);
}
SHMEMI_FOR_HOST void nvshmem_query_thread(int *provided) { shmem_query_thread(provided); }

SHMEMI_FOR_HOST int nvshmem_init_thread(int requested, int *provided) {
  shmemi_nv_start(__func__, NULL, requested);
  if (provided) nvshmem_query_thread(provided);
  return NVSHMEMX_SUCCESS;
}

SHMEMI_FOR_HOST int nvshmemx_init_attr(unsigned flags, nvshmemx_init_attr_t *attr) {
  shmemi_start_t start = {NULL, NULL, 0, 0};
  if (flags == NVSHMEMX_INIT_WITH_MPI_COMM && attr && attr->mpi_comm) {
    start.mpi_comm = attr->mpi_comm;
  } else if (flags == NVSHMEMX_INIT_WITH_UNIQUEID && attr && attr->args.uid_args.id) {
    start.id = attr->args.uid_args.id;
    start.pe = attr->args.uid_args.myrank;
    start.npes = attr->args.uid_args.nranks;
  } else if (flags && flags != NVSHMEMX_INIT_WITH_SHMEM) {
    shmemi_fail(__func__,
                "the flags must be 0 or one of NVSHMEMX_INIT_WITH_*, and the attributes must hold "
                "the communicator or the id that they name");
  }
  return shmemi_nv_start(__func__, &start, SHMEM_THREAD_SERIALIZED);
}

SHMEMI_FOR_HOST int nvshmemx_init_status(void) { return shmemi_nvshmem_status(); }
SHMEMI_FOR_HOST void nvshmem_finalize(void) { shmemi_nvshmem_finalize(); }

SHMEMI_FOR_HOST int nvshmemx_hostlib_init_attr(unsigned flags, nvshmemx_init_attr_t *attr) {
  return nvshmemx_init_attr(flags, attr);
}
SHMEMI_FOR_HOST void nvshmemx_hostlib_finalize(void) { nvshmem_finalize(); }

// Code that is loaded at run time: a CUmodule, or a CUlibrary.

#ifdef __cplusplus
extern "C" {
#endif
SHMEMI_EXPORT int nvshmemx_cumodule_init(void *module) __asm__("shmemx_module_register");
SHMEMI_EXPORT int nvshmemx_cumodule_finalize(void *module) __asm__("shmemx_module_unregister");
#ifdef __cplusplus
}
#endif

SHMEMI_FOR_HOST int nvshmemx_culibrary_init(void *library) {
  return shmemi_library_register(__func__, library, 1);
}
SHMEMI_FOR_HOST int nvshmemx_culibrary_finalize(void *library) {
  return shmemi_library_register(__func__, library, 0);
}

// Memory.

enum { SHMEMI_NV_ALIGNMENT = 512 };

SHMEMI_FOR_HOST void *nvshmem_align(size_t alignment, size_t size) {
  return shmemx_heap_align(shmemi_nvshmem_heap(__func__),
                           shmemi_raise_alignment(alignment, SHMEMI_NV_ALIGNMENT), size);
}

SHMEMI_FOR_HOST void *nvshmem_malloc(size_t size) {
  return shmemx_heap_align(shmemi_nvshmem_heap(__func__), SHMEMI_NV_ALIGNMENT, size);
}

SHMEMI_FOR_HOST void *nvshmem_calloc(size_t count, size_t size) {
  return shmemi_aligned_calloc(__func__, shmemi_nvshmem_heap(__func__), SHMEMI_NV_ALIGNMENT, count,
                               size);
}

SHMEMI_FOR_HOST void nvshmem_free(void *ptr) {
  if (ptr) shmemx_heap_free(shmemi_nvshmem_heap(__func__), ptr);
}

SHMEMI_FOR_HOST int nvshmemx_buffer_register(void *addr, size_t length) {
  return shmemi_check_buffer(addr, length);
}
SHMEMI_FOR_HOST int nvshmemx_buffer_unregister(void *addr) { return shmemi_check_buffer(addr, 1); }
SHMEMI_FOR_HOST void nvshmemx_buffer_unregister_all(void) {}

// A program's own memory cannot become symmetric. NULL is NVSHMEM's answer too, where it cannot.
SHMEMI_FOR_HOST void *nvshmemx_buffer_register_symmetric(void *buffer, size_t size, int flags) {
  (void)buffer, (void)size, (void)flags;
  fprintf(stderr, "slabshmem: PE %d: %s: this is not supported; use nvshmem_malloc\n",
          shmem_my_pe(), __func__);
  return NULL;
}

SHMEMI_FOR_HOST int nvshmemx_buffer_unregister_symmetric(void *buffer, size_t size) {
  (void)buffer, (void)size;
  return NVSHMEMX_ERROR_INVALID_VALUE;
}

// Teams.

SHMEMI_FOR_HOST nvshmem_team_t shmemi_nv_number(shmem_team_t made) {
  return made ? (nvshmem_team_t)(uintptr_t)made : NVSHMEM_TEAM_INVALID;
}

SHMEMI_FOR_HOST int nvshmem_team_split_strided(nvshmem_team_t parent, int start, int stride,
                                               int size, const nvshmem_team_config_t *config,
                                               long config_mask, nvshmem_team_t *team) {
  shmem_team_t made = SHMEM_TEAM_INVALID;
  if (parent == NVSHMEM_TEAM_WORLD) shmemi_nv_open_gpu(__func__);
  int status = shmemi_split_disjoint(__func__, shmemi_nv_team(parent), start, stride, size, config,
                                     config_mask, &made);
  *team = shmemi_nv_number(made);
  return status;
}

SHMEMI_FOR_HOST int nvshmem_team_split_2d(nvshmem_team_t parent, int xrange,
                                          const nvshmem_team_config_t *x_config, long x_mask,
                                          nvshmem_team_t *x_team,
                                          const nvshmem_team_config_t *y_config, long y_mask,
                                          nvshmem_team_t *y_team) {
  shmem_team_t row = SHMEM_TEAM_INVALID;
  shmem_team_t column = SHMEM_TEAM_INVALID;
  if (parent == NVSHMEM_TEAM_WORLD) shmemi_nv_open_gpu(__func__);
  int status = shmem_team_split_2d(shmemi_nv_team(parent), xrange, x_config, x_mask, &row, y_config,
                                   y_mask, &column);
  *x_team = shmemi_nv_number(row);
  *y_team = shmemi_nv_number(column);
  return status;
}

SHMEMI_FOR_HOST int nvshmem_team_get_config(nvshmem_team_t team, nvshmem_team_config_t *config) {
  return shmem_team_get_config(shmemi_nv_team(team), SHMEM_TEAM_NUM_CONTEXTS, config);
}

SHMEMI_FOR_HOST void nvshmem_team_destroy(nvshmem_team_t team) {
  shmem_team_destroy(shmemi_nv_team(team));
}

// Streams.

SHMEMI_FOR_HOST void nvshmemx_quiet_on_stream(void *stream) { shmemx_quiet_on_stream(stream); }

SHMEMI_FOR_HOST void nvshmemx_signal_op_on_stream(uint64_t *sig_addr, uint64_t signal, int sig_op,
                                                  int pe, void *stream) {
  if (sig_op == NVSHMEM_SIGNAL_SET)
    shmemx_signal_set_on_stream(sig_addr, signal, pe, stream);
  else if (sig_op == NVSHMEM_SIGNAL_ADD)
    shmemx_signal_add_on_stream(sig_addr, signal, pe, stream);
  else
    shmemi_fail(__func__, "the operation is neither NVSHMEM_SIGNAL_SET nor NVSHMEM_SIGNAL_ADD");
}

#endif
