// NVSHMEM's host, device and stream calls, as a thin layer over SlabSHMEM's. It is C++, and works
// under CUDA and HIP. docs/porting.md lists what is left out.
#ifndef SHMEMI_NVSHMEM_H
#define SHMEMI_NVSHMEM_H

/* The user's warning flags do not apply to our headers. */
#if __INCLUDE_LEVEL__ && !defined(SHMEMI_WARN_IN_HEADERS)
#pragma GCC system_header
#endif

#ifndef __cplusplus
#error "<nvshmem.h> needs a C++ compiler; C programs use <shmem.h> and <shmemx.h>"
#endif

// Programs rely on NVSHMEM's header to bring these.
#include <cerrno>
#include <climits>
#include <cstring>
#ifdef __CUDACC__
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#include "slabshmem/compat/forward.hpp"

// The release of NVSHMEM that this header follows, by which programs choose their calls.
#define NVSHMEM_VENDOR_MAJOR_VERSION 3
#define NVSHMEM_VENDOR_MINOR_VERSION 4
#define NVSHMEM_VENDOR_PATCH_VERSION 5
#define NVSHMEM_VENDOR_VERSION 30405
#define NVSHMEM_VENDOR_STRING SHMEM_VENDOR_STRING
#define NVSHMEM_MAJOR_VERSION 1
#define NVSHMEM_MINOR_VERSION 3
#define NVSHMEM_MAX_NAME_LEN SHMEM_MAX_NAME_LEN

// A constant has the value of its counterpart in <shmemx.h>, so it means the same in every call.
enum nvshmemx_status {
  NVSHMEMX_SUCCESS = SHMEMX_SUCCESS,
  NVSHMEMX_ERROR_INVALID_VALUE = SHMEMX_ERR_INVALID,
  NVSHMEMX_ERROR_OUT_OF_MEMORY = SHMEMX_ERR_NO_MEMORY,
  NVSHMEMX_ERROR_NOT_SUPPORTED = SHMEMX_ERR_UNSUPPORTED,
  NVSHMEMX_ERROR_GPU_NOT_SELECTED = SHMEMX_ERR_NO_GPU,
  NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED = SHMEMX_ERR_GPU,
  NVSHMEMX_ERROR_INTERNAL = SHMEMX_ERR_SYSTEM,
  NVSHMEMX_ERROR_SYMMETRY = 100  // has no counterpart, and no call gives it
};
enum nvshmemx_cmp_type_t {
  NVSHMEM_CMP_EQ = SHMEM_CMP_EQ,
  NVSHMEM_CMP_NE = SHMEM_CMP_NE,
  NVSHMEM_CMP_GT = SHMEM_CMP_GT,
  NVSHMEM_CMP_GE = SHMEM_CMP_GE,
  NVSHMEM_CMP_LT = SHMEM_CMP_LT,
  NVSHMEM_CMP_LE = SHMEM_CMP_LE
};
enum nvshmemx_signal_op_t {
  NVSHMEM_SIGNAL_SET = SHMEM_SIGNAL_SET,
  NVSHMEM_SIGNAL_ADD = SHMEM_SIGNAL_ADD
};
enum nvshmemx_thread_support_t {
  NVSHMEM_THREAD_SINGLE = SHMEM_THREAD_SINGLE,
  NVSHMEM_THREAD_FUNNELED = SHMEM_THREAD_FUNNELED,
  NVSHMEM_THREAD_SERIALIZED = SHMEM_THREAD_SERIALIZED,
  NVSHMEM_THREAD_MULTIPLE = SHMEM_THREAD_MULTIPLE
};
enum nvshmemx_init_status_t {
  NVSHMEM_STATUS_NOT_INITIALIZED,
  NVSHMEM_STATUS_IS_BOOTSTRAPPED,
  NVSHMEM_STATUS_IS_INITIALIZED,
  NVSHMEM_STATUS_LIMITED_MPG,
  NVSHMEM_STATUS_FULL_MPG
};
enum {
  NVSHMEMX_INIT_WITH_MPI_COMM = SHMEMI_INIT_WITH_MPI_COMM,
  NVSHMEMX_INIT_WITH_SHMEM = SHMEMI_INIT_WITH_SHMEM,
  NVSHMEMX_INIT_WITH_UNIQUEID = SHMEMI_INIT_WITH_UNIQUEID
};

// Starting and stopping.

struct nvshmemx_uniqueid_t {
  shmemx_uniqueid_t internal;
};

struct nvshmemx_init_attr_t {
  int version;  // unused, since programs often leave it unset
  void *mpi_comm;
  struct {
    struct {
      const nvshmemx_uniqueid_t *id;
      int myrank, nranks;
    } uid_args;
  } args;
};

// clang-format off
#define NVSHMEMX_UNIQUEID_INITIALIZER {}
#define NVSHMEMX_INIT_ATTR_INITIALIZER {}
#define NVSHMEM_TEAM_CONFIG_INITIALIZER {}
// clang-format on

inline int nvshmemx_get_uniqueid(nvshmemx_uniqueid_t *id) {
  return shmemx_get_uniqueid(id ? &id->internal : nullptr) ? NVSHMEMX_ERROR_INTERNAL : 0;
}

inline int nvshmemx_set_attr_uniqueid_args(int myrank, int nranks, const nvshmemx_uniqueid_t *id,
                                           nvshmemx_init_attr_t *attr) {
  if (!id || !attr) return NVSHMEMX_ERROR_INVALID_VALUE;
  attr->args.uid_args = {id, myrank, nranks};
  return NVSHMEMX_SUCCESS;
}

inline int nvshmemx_set_attr_mpi_comm_args(void *mpi_comm, nvshmemx_init_attr_t *attr) {
  if (!mpi_comm || !attr) return NVSHMEMX_ERROR_INVALID_VALUE;
  attr->mpi_comm = mpi_comm;
  return NVSHMEMX_SUCCESS;
}

// A start that fails ends the process, as NVSHMEM's does. Most programs ignore the result.
inline int shmemi_nv_start(const char *routine, const shmemi_start_t &start, int thread_level) {
  if (int status = shmemi_nvshmem_start(&start, thread_level))
    shmemi_fail(routine, shmemx_strerror(status));
  return NVSHMEMX_SUCCESS;
}

inline void nvshmem_init() { shmemi_nv_start(__func__, {}, SHMEM_THREAD_SERIALIZED); }
inline void nvshmem_query_thread(int *provided) { shmem_query_thread(provided); }

inline int nvshmem_init_thread(int requested, int *provided) {
  shmemi_nv_start(__func__, {}, requested);
  if (provided) nvshmem_query_thread(provided);
  return NVSHMEMX_SUCCESS;
}

inline int nvshmemx_init_attr(unsigned flags, nvshmemx_init_attr_t *attr) {
  shmemi_start_t start = {};
  if (flags == NVSHMEMX_INIT_WITH_MPI_COMM && attr && attr->mpi_comm)
    start.mpi_comm = attr->mpi_comm;
  else if (flags == NVSHMEMX_INIT_WITH_UNIQUEID && attr && attr->args.uid_args.id)
    start = {nullptr, attr->args.uid_args.id, attr->args.uid_args.myrank,
             attr->args.uid_args.nranks};
  else if (flags && flags != NVSHMEMX_INIT_WITH_SHMEM)
    shmemi_fail(__func__,
                "the flags must be 0 or one of NVSHMEMX_INIT_WITH_*, and the attributes must hold "
                "the communicator or the id that they name");
  return shmemi_nv_start(__func__, start, SHMEM_THREAD_SERIALIZED);
}

inline int nvshmemx_init_status() { return shmemi_nvshmem_status(); }
inline void nvshmem_finalize() { shmemi_nvshmem_finalize(); }

inline int nvshmemx_hostlib_init_attr(unsigned flags, nvshmemx_init_attr_t *attr) {
  return nvshmemx_init_attr(flags, attr);
}
inline void nvshmemx_hostlib_finalize() { nvshmem_finalize(); }

// Every host call that all PEs make together begins here, since it may be the first one after the
// program has chosen its GPU.
SHMEMI_FOR_BOTH void shmemi_nv_open_gpu(const char *routine) {
#ifdef SHMEMI_IN_KERNEL
  (void)routine;
#else
  shmemi_nvshmem_heap(routine);
#endif
}

SHMEMI_FOR_BOTH void nvshmem_global_exit(int status) {
  shmemi_exit_job("nvshmem_global_exit", status);
}
SHMEMI_FOR_BOTH int nvshmem_my_pe() { return SHMEMI_HERE(, _my_pe)(); }
SHMEMI_FOR_BOTH int nvshmem_n_pes() { return SHMEMI_HERE(, _n_pes)(); }

SHMEMI_FOR_BOTH void nvshmem_info_get_version(int *major, int *minor) {
  *major = NVSHMEM_MAJOR_VERSION;
  *minor = NVSHMEM_MINOR_VERSION;
}

SHMEMI_FOR_BOTH void nvshmem_info_get_name(char *name) {
  __builtin_memcpy(name, NVSHMEM_VENDOR_STRING, sizeof NVSHMEM_VENDOR_STRING);
}

SHMEMI_FOR_BOTH void nvshmemx_vendor_get_version_info(int *major, int *minor, int *patch) {
  *major = NVSHMEM_VENDOR_MAJOR_VERSION;
  *minor = NVSHMEM_VENDOR_MINOR_VERSION;
  *patch = NVSHMEM_VENDOR_PATCH_VERSION;
}

// Memory.

constexpr size_t SHMEMI_NV_ALIGNMENT = 512;

SHMEMI_FOR_HOST void *nvshmem_align(size_t alignment, size_t size) {
  return shmemx_heap_align(shmemi_nvshmem_heap(__func__),
                           shmemi_raise_alignment(alignment, SHMEMI_NV_ALIGNMENT), size);
}

inline void *nvshmem_malloc(size_t size) {
  return shmemx_heap_align(shmemi_nvshmem_heap(__func__), SHMEMI_NV_ALIGNMENT, size);
}

inline void *nvshmem_calloc(size_t count, size_t size) {
  return shmemi_aligned_calloc(__func__, shmemi_nvshmem_heap(__func__), SHMEMI_NV_ALIGNMENT, count,
                               size);
}

inline void nvshmem_free(void *ptr) {
  if (ptr) shmemx_heap_free(shmemi_nvshmem_heap(__func__), ptr);
}

SHMEMI_FOR_BOTH void *nvshmem_ptr(const void *dest, int pe) { return shmemx_dev_ptr(dest, pe); }

SHMEMI_FOR_HOST int nvshmemx_buffer_register(void *addr, size_t length) {
  return shmemi_check_buffer(addr, length);
}
SHMEMI_FOR_HOST int nvshmemx_buffer_unregister(void *addr) { return shmemi_check_buffer(addr, 1); }
inline void nvshmemx_buffer_unregister_all() {}

// Teams. NVSHMEM's are numbers, one less than our handles. Those are pointers, so the compiler
// refuses either in the place of the other.

using nvshmem_team_t = int32_t;
using nvshmem_team_config_t = shmem_team_config_t;
enum : nvshmem_team_t {
  NVSHMEM_TEAM_INVALID = -1,
  NVSHMEM_TEAM_WORLD,
  NVSHMEM_TEAM_SHARED,
  NVSHMEMX_TEAM_NODE
};
#define NVSHMEM_TEAM_NUM_CONTEXTS SHMEM_TEAM_NUM_CONTEXTS
#define NVSHMEM_TEAM_CONFIG_MASK_NUM_CONTEXTS SHMEM_TEAM_NUM_CONTEXTS

SHMEMI_FOR_BOTH shmem_team_t shmemi_nv_team(nvshmem_team_t team) {
  if (team == NVSHMEMX_TEAM_NODE) return SHMEM_TEAM_SHARED;
  return reinterpret_cast<shmem_team_t>(intptr_t{team} + 1);
}

inline nvshmem_team_t shmemi_nv_number(shmem_team_t team) {
  return static_cast<nvshmem_team_t>(reinterpret_cast<intptr_t>(team) - 1);
}

SHMEMI_FOR_BOTH int nvshmem_team_my_pe(nvshmem_team_t team) {
  return SHMEMI_HERE(, _team_my_pe)(shmemi_nv_team(team));
}

SHMEMI_FOR_BOTH int nvshmem_team_n_pes(nvshmem_team_t team) {
  return SHMEMI_HERE(, _team_n_pes)(shmemi_nv_team(team));
}

SHMEMI_FOR_BOTH int nvshmem_team_translate_pe(nvshmem_team_t from, int pe, nvshmem_team_t to) {
  return SHMEMI_HERE(, _team_translate_pe)(shmemi_nv_team(from), pe, shmemi_nv_team(to));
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

// NULL is NVSHMEM's answer where there is no multicast.
SHMEMI_FOR_BOTH void *nvshmemx_mc_ptr(nvshmem_team_t, const void *) { return nullptr; }

#include "slabshmem/compat/nvshmem_launches.hpp"

#endif
