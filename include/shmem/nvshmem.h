// NVSHMEM's host, device and stream calls, as a thin layer over SlabSHMEM's. It works in C and
// C++, under CUDA and HIP, and at run time. docs/porting.md lists what is left out.
#ifndef SHMEMI_NVSHMEM_H
#define SHMEMI_NVSHMEM_H

/* The user's warning flags do not apply to our headers. */
#if __INCLUDE_LEVEL__ && !defined(SHMEMI_WARN_IN_HEADERS)
#pragma GCC system_header
#endif

#include "slabshmem/compat/forward.h"

// Programs rely on NVSHMEM's header to bring these.
#ifndef SHMEMI_RUN_TIME_COMPILER
#include <errno.h>
#include <limits.h>
#include <string.h>
#if __has_include(<cuda.h>) && __has_include(<cuda_runtime.h>) && !defined(__HIP__) && \
    !defined(__HIP_PLATFORM_AMD__)
#include <cuda.h>
#include <cuda_runtime.h>
#ifdef __cplusplus
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif
#endif
#ifdef __CUDACC__
#include <cooperative_groups.h>
#endif
#endif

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
typedef enum {
  NVSHMEM_CMP_EQ = SHMEM_CMP_EQ,
  NVSHMEM_CMP_NE = SHMEM_CMP_NE,
  NVSHMEM_CMP_GT = SHMEM_CMP_GT,
  NVSHMEM_CMP_GE = SHMEM_CMP_GE,
  NVSHMEM_CMP_LT = SHMEM_CMP_LT,
  NVSHMEM_CMP_LE = SHMEM_CMP_LE
} nvshmemx_cmp_type_t;
typedef enum {
  NVSHMEM_SIGNAL_SET = SHMEM_SIGNAL_SET,
  NVSHMEM_SIGNAL_ADD = SHMEM_SIGNAL_ADD
} nvshmemx_signal_op_t;
typedef enum {
  NVSHMEM_THREAD_SINGLE = SHMEM_THREAD_SINGLE,
  NVSHMEM_THREAD_FUNNELED = SHMEM_THREAD_FUNNELED,
  NVSHMEM_THREAD_SERIALIZED = SHMEM_THREAD_SERIALIZED,
  NVSHMEM_THREAD_MULTIPLE = SHMEM_THREAD_MULTIPLE
} nvshmemx_thread_support_t;
typedef enum {
  NVSHMEM_STATUS_NOT_INITIALIZED,
  NVSHMEM_STATUS_IS_BOOTSTRAPPED,
  NVSHMEM_STATUS_IS_INITIALIZED,
  NVSHMEM_STATUS_LIMITED_MPG,
  NVSHMEM_STATUS_FULL_MPG
} nvshmemx_init_status_t;
enum {
  NVSHMEMX_INIT_WITH_MPI_COMM = SHMEMI_INIT_WITH_MPI_COMM,
  NVSHMEMX_INIT_WITH_SHMEM = SHMEMI_INIT_WITH_SHMEM,
  NVSHMEMX_INIT_WITH_UNIQUEID = SHMEMI_INIT_WITH_UNIQUEID
};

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
SHMEMI_FOR_BOTH int nvshmem_my_pe(void) { return SHMEMI_HERE(, _my_pe)(); }
SHMEMI_FOR_BOTH int nvshmem_n_pes(void) { return SHMEMI_HERE(, _n_pes)(); }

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

SHMEMI_FOR_BOTH void *nvshmem_ptr(const void *dest, int pe) { return shmemx_dev_ptr(dest, pe); }

// NVSHMEM's teams are numbers. Our handles are pointers, so the compiler refuses either in the
// place of the other. A team that the program has made has the same bits in both.
typedef int32_t nvshmem_team_t;
typedef shmem_team_config_t nvshmem_team_config_t;
enum {
  NVSHMEM_TEAM_INVALID = -1,
  NVSHMEM_TEAM_WORLD,
  NVSHMEM_TEAM_SHARED,
  NVSHMEMX_TEAM_NODE,
  NVSHMEMX_TEAM_SAME_MYPE_NODE
};
#define NVSHMEM_TEAM_NUM_CONTEXTS SHMEM_TEAM_NUM_CONTEXTS
#define NVSHMEM_TEAM_CONFIG_MASK_NUM_CONTEXTS SHMEM_TEAM_NUM_CONTEXTS

SHMEMI_FOR_BOTH shmem_team_t shmemi_nv_team(nvshmem_team_t team) {
  if (team == NVSHMEMX_TEAM_SAME_MYPE_NODE) team = SHMEMI_HANDLE_ACROSS_NODES;
  return (shmem_team_t)(uintptr_t)(team < NVSHMEMX_TEAM_NODE ? team + 1 : team);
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

// NULL is NVSHMEM's answer where there is no multicast.
SHMEMI_FOR_BOTH void *nvshmemx_mc_ptr(nvshmem_team_t team, const void *ptr) {
  (void)team, (void)ptr;
  return NULL;
}

#include "slabshmem/compat/nvshmem_routines.h"
#ifndef SHMEMI_RUN_TIME_COMPILER
#include "slabshmem/compat/nvshmem_host_calls.h"
#ifdef __cplusplus
#include "slabshmem/compat/nvshmem_launches.hpp"
#endif
#endif

#endif
