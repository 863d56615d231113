// rocSHMEM's host and device calls, as a thin layer over SlabSHMEM's. It works under HIP and CUDA.
// docs/porting.md lists what is left out.
#ifndef SHMEMI_ROCSHMEM_HPP
#define SHMEMI_ROCSHMEM_HPP

/* The user's warning flags do not apply to our headers. */
#if __INCLUDE_LEVEL__ && !defined(SHMEMI_WARN_IN_HEADERS)
#pragma GCC system_header
#endif

#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#include <mpi.h>

// Programs rely on rocSHMEM's header to bring these.
#include <array>
#include <cassert>
#include <cstring>
#include <iostream>

#include "../slabshmem/compat/forward.h"

// The release of rocSHMEM that this header follows, by which programs choose their calls.
#define ROCSHMEM_VENDOR_MAJOR_VERSION 3
#define ROCSHMEM_VENDOR_MINOR_VERSION 5
#define ROCSHMEM_VENDOR_PATCH_VERSION 0
#define ROCSHMEM_VERSION "3.5.0"
#define ROCSHMEM_VENDOR_STRING SHMEM_VENDOR_STRING
#define ROCSHMEM_MAJOR_VERSION 1
#define ROCSHMEM_MINOR_VERSION 4
#define ROCSHMEM_MAX_NAME_LEN SHMEM_MAX_NAME_LEN
#define ROCSHMEM_UNIQUE_ID_BYTES 128

// A constant of any type that both the host and kernels read.
#if defined(SHMEMI_ON_CUDA) || defined(SHMEMI_ON_HIP)
#define SHMEMI_CONSTANT __attribute__((unused)) static __device__ const
#else
#define SHMEMI_CONSTANT __attribute__((unused)) static const
#endif

namespace rocshmem {

using rocshmem_team_t = shmem_team_t;
using rocshmem_team_config_t = shmem_team_config_t;

// A context only numbers the PEs of its team.
struct rocshmem_ctx_t {
  union {
    rocshmem_team_t team;
    void *ctx_opaque;  // null in an invalid context
  };
  void *team_opaque;  // the same in all contexts of one team, and in no other
};

SHMEMI_FOR_BOTH bool operator==(rocshmem_ctx_t a, rocshmem_ctx_t b) { return a.team == b.team; }
SHMEMI_FOR_BOTH bool operator!=(rocshmem_ctx_t a, rocshmem_ctx_t b) { return a.team != b.team; }

SHMEMI_CONSTANT rocshmem_team_t ROCSHMEM_TEAM_WORLD = SHMEM_TEAM_WORLD;
SHMEMI_CONSTANT rocshmem_team_t ROCSHMEM_TEAM_SHARED = SHMEM_TEAM_SHARED;
SHMEMI_CONSTANT rocshmem_team_t ROCSHMEM_TEAM_INVALID = SHMEM_TEAM_INVALID;
SHMEMI_CONSTANT rocshmem_ctx_t ROCSHMEM_CTX_DEFAULT = {{SHMEM_TEAM_WORLD}, SHMEM_TEAM_WORLD};
SHMEMI_CONSTANT rocshmem_ctx_t ROCSHMEM_CTX_INVALID = {{SHMEM_TEAM_INVALID}, nullptr};

// Any index gives a context on the world, since contexts cost nothing.
struct shmemi_ctx_array_t {
  SHMEMI_ANYWHERE rocshmem_ctx_t operator[](size_t) const {
    return {{SHMEM_TEAM_WORLD}, SHMEM_TEAM_WORLD};
  }
};
SHMEMI_CONSTANT shmemi_ctx_array_t rocshmem_ctx_array = {};

// A constant has the value of its counterpart in <shmem.h>, so it means the same in every call.
enum rocshmem_cmps {
  ROCSHMEM_CMP_EQ = SHMEM_CMP_EQ,
  ROCSHMEM_CMP_NE = SHMEM_CMP_NE,
  ROCSHMEM_CMP_GT = SHMEM_CMP_GT,
  ROCSHMEM_CMP_GE = SHMEM_CMP_GE,
  ROCSHMEM_CMP_LT = SHMEM_CMP_LT,
  ROCSHMEM_CMP_LE = SHMEM_CMP_LE
};
enum ROCSHMEM_SIGNAL_OPS {
  ROCSHMEM_SIGNAL_SET = SHMEM_SIGNAL_SET,
  ROCSHMEM_SIGNAL_ADD = SHMEM_SIGNAL_ADD
};
enum ROCSHMEM_STATUS { ROCSHMEM_SUCCESS, ROCSHMEM_ERROR };
enum ROCSHMEM_OP {
  ROCSHMEM_SUM,
  ROCSHMEM_MAX,
  ROCSHMEM_MIN,
  ROCSHMEM_PROD,
  ROCSHMEM_AND,
  ROCSHMEM_OR,
  ROCSHMEM_XOR,
  ROCSHMEM_REPLACE
};
enum class BackendType { GDA_BACKEND, RO_BACKEND, IPC_BACKEND };
enum rocshmem_thread_ops {
  ROCSHMEM_THREAD_SINGLE = SHMEM_THREAD_SINGLE,
  ROCSHMEM_THREAD_FUNNELED = SHMEM_THREAD_FUNNELED,
  ROCSHMEM_THREAD_WG_FUNNELED = SHMEM_THREAD_SERIALIZED,  // the next level that the standard has
  ROCSHMEM_THREAD_SERIALIZED = SHMEM_THREAD_SERIALIZED,
  ROCSHMEM_THREAD_MULTIPLE = SHMEM_THREAD_MULTIPLE
};
enum {
  ROCSHMEM_CTX_ZERO = 0,
  ROCSHMEM_CTX_NOSTORE = SHMEM_CTX_NOSTORE,
  ROCSHMEM_CTX_SERIALIZED = SHMEM_CTX_SERIALIZED,
  ROCSHMEM_CTX_WG_PRIVATE = SHMEM_CTX_PRIVATE,
  ROCSHMEM_CTX_SHARED = 0  // as every context is that is not private
};
enum rocshmem_team_configs {
  ROCSHMEM_TEAM_DEFAULT_CONFIGS,
  ROCSHMEM_TEAM_NUM_CONTEXTS = SHMEM_TEAM_NUM_CONTEXTS
};
enum {
  ROCSHMEM_INIT_WITH_MPI_COMM = SHMEMI_INIT_WITH_MPI_COMM,
  ROCSHMEM_INIT_WITH_UNIQUEID = SHMEMI_INIT_WITH_UNIQUEID
};
constexpr char VERSION[] = ROCSHMEM_VERSION;
constexpr long ROCSHMEM_SYNC_VALUE = SHMEM_SYNC_VALUE;
constexpr size_t ROCSHMEM_BARRIER_SYNC_SIZE = SHMEM_SYNC_SIZE,
                 ROCSHMEM_BCAST_SYNC_SIZE = SHMEM_SYNC_SIZE,
                 ROCSHMEM_REDUCE_SYNC_SIZE = SHMEM_SYNC_SIZE,
                 ROCSHMEM_ALLTOALL_SYNC_SIZE = SHMEM_SYNC_SIZE,
                 ROCSHMEM_FCOLLECT_SYNC_SIZE = SHMEM_SYNC_SIZE,
                 ROCSHMEM_REDUCE_MIN_WRKDATA_SIZE = SHMEM_REDUCE_MIN_WRKDATA_SIZE;
constexpr size_t SHMEMI_ROC_ALIGNMENT = 128;

// Returns a status. A communicator like the world's keeps the connection that rocshmem_my_pe made.
inline int shmemi_init_on(MPI_Comm comm) {
  int relation = MPI_IDENT;
  if (comm != MPI_COMM_WORLD && comm != MPI_COMM_NULL)
    MPI_Comm_compare(comm, MPI_COMM_WORLD, &relation);
  const shmemi_start_t start = {&comm, nullptr, 0, 0};
  if (relation != MPI_IDENT && relation != MPI_CONGRUENT) return shmemi_rocshmem_start(&start);
  shmemi_rocshmem_init(SHMEM_THREAD_MULTIPLE);
  return SHMEMX_SUCCESS;
}

inline void rocshmem_init(MPI_Comm comm = MPI_COMM_WORLD) {
  if (int status = shmemi_init_on(comm)) shmemi_fail("rocshmem_init", shmemx_strerror(status));
}

inline int rocshmem_init_thread(int, int *provided, MPI_Comm comm = MPI_COMM_WORLD) {
  rocshmem_init(comm);
  *provided = ROCSHMEM_THREAD_MULTIPLE;
  return ROCSHMEM_SUCCESS;
}

using rocshmem_uniqueid_t = std::array<uint8_t, ROCSHMEM_UNIQUE_ID_BYTES>;
static_assert(sizeof(rocshmem_uniqueid_t) == sizeof(shmemx_uniqueid_t), "an id is passed as it is");

struct rocshmem_init_attr_t {
  void *mpi_comm;
  int32_t rank, nranks;
  rocshmem_uniqueid_t uid;
};

inline int rocshmem_get_uniqueid(rocshmem_uniqueid_t *uid) {
  return shmemx_get_uniqueid(reinterpret_cast<shmemx_uniqueid_t *>(uid)) != 0;
}

inline int rocshmem_set_attr_uniqueid_args(int rank, int nranks, const rocshmem_uniqueid_t *uid,
                                           rocshmem_init_attr_t *attr) {
  if (!uid || !attr) return ROCSHMEM_ERROR;
  *attr = {nullptr, rank, nranks, *uid};
  return ROCSHMEM_SUCCESS;
}

inline int rocshmem_init_attr(unsigned flags, rocshmem_init_attr_t *attr) {
  if (attr && flags == ROCSHMEM_INIT_WITH_MPI_COMM && attr->mpi_comm)
    return shmemi_init_on(*static_cast<MPI_Comm *>(attr->mpi_comm)) != 0;
  if (!attr || flags != ROCSHMEM_INIT_WITH_UNIQUEID) return ROCSHMEM_ERROR;
  const shmemi_start_t start = {nullptr, attr->uid.data(), attr->rank, attr->nranks};
  return shmemi_rocshmem_start(&start) != 0;
}

inline void rocshmem_finalize() { shmem_finalize(); }

// For code that is compiled at run time. The module is ready on return, so no stream is needed.
inline void *rocshmem_get_device_ctx() { return SHMEM_TEAM_WORLD; }
inline int rocshmem_hipmodule_init(void *module, void * = nullptr) {
  return shmemx_module_register(module) != 0;
}

inline void rocshmem_info_get_version(int *major, int *minor) {
  *major = ROCSHMEM_MAJOR_VERSION;
  *minor = ROCSHMEM_MINOR_VERSION;
}

inline void rocshmem_info_get_name(char *name) { shmem_info_get_name(name); }

inline void rocshmem_vendor_get_version_info(int *major, int *minor, int *patch) {
  *major = ROCSHMEM_VENDOR_MAJOR_VERSION;
  *minor = ROCSHMEM_VENDOR_MINOR_VERSION;
  *patch = ROCSHMEM_VENDOR_PATCH_VERSION;
}

// Kernels reach other nodes through the host, which is what rocSHMEM calls reverse offload.
inline BackendType rocshmem_query_backend_type() {
  return shmem_team_n_pes(SHMEM_TEAM_SHARED) == shmem_n_pes() ? BackendType::IPC_BACKEND
                                                              : BackendType::RO_BACKEND;
}

// Calls are not counted, so the figures are the heap's, and there is no counter to reset.
inline void rocshmem_dump_stats() {
  printf("PE %d: heap of %zu bytes, with %zu in %zu blocks\n", shmem_my_pe(),
         shmemx_heap_stat(SHMEMX_HEAP_DEFAULT, SHMEMX_STAT_SIZE),
         shmemx_heap_stat(SHMEMX_HEAP_DEFAULT, SHMEMX_STAT_USED),
         shmemx_heap_stat(SHMEMX_HEAP_DEFAULT, SHMEMX_STAT_BLOCKS));
}
inline void rocshmem_reset_stats() {}

SHMEMI_FOR_HOST void *rocshmem_align(size_t alignment, size_t size) {
  return shmem_align(shmemi_raise_alignment(alignment, SHMEMI_ROC_ALIGNMENT), size);
}
inline void *rocshmem_malloc(size_t size) { return shmem_align(SHMEMI_ROC_ALIGNMENT, size); }
inline void *rocshmem_calloc(size_t count, size_t size) {
  return shmemi_aligned_calloc(__func__, SHMEMX_HEAP_DEFAULT, SHMEMI_ROC_ALIGNMENT, count, size);
}
inline void rocshmem_free(void *ptr) { shmem_free(ptr); }

SHMEMI_FOR_HOST int rocshmem_buffer_register(void *addr, size_t length) {
  return shmemi_check_buffer(addr, length);
}
SHMEMI_FOR_HOST int rocshmem_buffer_unregister(void *addr) { return shmemi_check_buffer(addr, 1); }
inline void rocshmem_buffer_unregister_all() {}

inline int rocshmem_team_split_strided(rocshmem_team_t parent, int start, int stride, int size,
                                       const rocshmem_team_config_t *config, long config_mask,
                                       rocshmem_team_t *team) {
  return shmemi_split_disjoint(__func__, parent, start, stride, size, config, config_mask, team) !=
         0;
}

inline int rocshmem_team_split_2d(rocshmem_team_t parent, int xrange,
                                  const rocshmem_team_config_t *x_config, long x_mask,
                                  rocshmem_team_t *x_team, const rocshmem_team_config_t *y_config,
                                  long y_mask, rocshmem_team_t *y_team) {
  return shmem_team_split_2d(parent, xrange, x_config, x_mask, x_team, y_config, y_mask, y_team) !=
         0;
}

inline void rocshmem_team_destroy(rocshmem_team_t team) {
  if (team != SHMEM_TEAM_WORLD && team != SHMEM_TEAM_SHARED) shmem_team_destroy(team);
}

SHMEMI_FOR_BOTH void rocshmem_global_exit(int status) {
  shmemi_exit_job("rocshmem_global_exit", status);
}

// The host may ask for these two before rocshmem_init.
SHMEMI_FOR_BOTH int rocshmem_my_pe() {
#ifndef SHMEMI_IN_KERNEL
  shmemi_rocshmem_connect();
#endif
  return SHMEMI_HERE(, _my_pe)();
}

SHMEMI_FOR_BOTH int rocshmem_n_pes() {
  rocshmem_my_pe();
  return SHMEMI_HERE(, _n_pes)();
}

SHMEMI_FOR_BOTH void rocshmem_query_thread(int *provided) { *provided = ROCSHMEM_THREAD_MULTIPLE; }
SHMEMI_FOR_BOTH void *rocshmem_ptr(const void *dest, int pe) {
  return SHMEMI_HERE(, _ptr)(dest, pe);
}
SHMEMI_FOR_BOTH int rocshmem_team_my_pe(rocshmem_team_t team) {
  return SHMEMI_HERE(, _team_my_pe)(team);
}
SHMEMI_FOR_BOTH int rocshmem_team_n_pes(rocshmem_team_t team) {
  return SHMEMI_HERE(, _team_n_pes)(team);
}
SHMEMI_FOR_BOTH int rocshmem_team_translate_pe(rocshmem_team_t from, int pe, rocshmem_team_t to) {
  return SHMEMI_HERE(, _team_translate_pe)(from, pe, to);
}

// Contexts. Blocks need no setting up, so their calls only meet.
SHMEMI_FOR_BOTH int rocshmem_team_create_ctx(rocshmem_team_t team, long, rocshmem_ctx_t *ctx) {
  *ctx = {{team}, team};
  return team == SHMEM_TEAM_INVALID;
}

SHMEMI_FOR_BOTH int rocshmem_wg_team_create_ctx(rocshmem_team_t team, long, rocshmem_ctx_t *ctx) {
  *ctx = {{team}, team};  // by every thread, since ctx may be shared or each one's own
  shmemi_block_sync();
  return team == SHMEM_TEAM_INVALID;
}

SHMEMI_FOR_BOTH int rocshmem_ctx_create(int64_t options, rocshmem_ctx_t *ctx) {
  return rocshmem_team_create_ctx(SHMEM_TEAM_WORLD, options, ctx);
}
SHMEMI_FOR_BOTH int rocshmem_wg_ctx_create(int64_t options, rocshmem_ctx_t *ctx) {
  return rocshmem_wg_team_create_ctx(SHMEM_TEAM_WORLD, options, ctx);
}
SHMEMI_FOR_BOTH int rocshmem_wg_ctx_create(rocshmem_ctx_t *ctx) {
  return rocshmem_wg_ctx_create(0, ctx);
}
inline void rocshmem_ctx_destroy(rocshmem_ctx_t) { shmem_quiet(); }
SHMEMI_FOR_BOTH void rocshmem_wg_ctx_destroy(rocshmem_ctx_t *) { shmemx_dev_quiet_block(); }
SHMEMI_FOR_BOTH void rocshmem_wg_init() { shmemi_block_sync(); }
SHMEMI_FOR_BOTH void rocshmem_wg_init_thread(int, int *provided) {
  rocshmem_query_thread(provided);
}
SHMEMI_FOR_BOTH void rocshmem_wg_finalize() { shmemi_block_sync(); }
SHMEMI_FOR_BOTH int rocshmem_ctx_my_pe(rocshmem_ctx_t ctx) { return rocshmem_team_my_pe(ctx.team); }
SHMEMI_FOR_BOTH int rocshmem_ctx_n_pes(rocshmem_ctx_t ctx) { return rocshmem_team_n_pes(ctx.team); }

SHMEMI_FOR_BOTH int shmemi_ctx_pe(rocshmem_ctx_t ctx, int pe) {
  return ctx.team == SHMEM_TEAM_WORLD ? pe
                                      : rocshmem_team_translate_pe(ctx.team, pe, SHMEM_TEAM_WORLD);
}

}  // namespace rocshmem

// These five need no namespace, and #ifdef finds them.
using rocshmem::ROCSHMEM_CTX_DEFAULT;
using rocshmem::ROCSHMEM_CTX_INVALID;
using rocshmem::ROCSHMEM_TEAM_INVALID;
using rocshmem::ROCSHMEM_TEAM_SHARED;
using rocshmem::ROCSHMEM_TEAM_WORLD;
#define ROCSHMEM_CTX_DEFAULT ROCSHMEM_CTX_DEFAULT
#define ROCSHMEM_CTX_INVALID ROCSHMEM_CTX_INVALID
#define ROCSHMEM_TEAM_INVALID ROCSHMEM_TEAM_INVALID
#define ROCSHMEM_TEAM_SHARED ROCSHMEM_TEAM_SHARED
#define ROCSHMEM_TEAM_WORLD ROCSHMEM_TEAM_WORLD

#include "../slabshmem/compat/rocshmem_collectives.hpp"

#endif
