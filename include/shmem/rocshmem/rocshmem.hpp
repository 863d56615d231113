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
#include <cassert>
#include <cstring>
#include <iostream>

#include "../shmemx_device.h"
#include "../slabshmem/compat/rocshmem_entry.h"

#define SHMEMI_ROC static inline __attribute__((always_inline, unused)) SHMEMI_ANYWHERE
// The routine of this name for where the code runs.
#ifdef SHMEMI_IN_KERNEL
#define SHMEMI_HERE(name) shmemx_dev##name
#else
#define SHMEMI_HERE(name) shmem##name
#endif

namespace rocshmem {

using rocshmem_team_t = shmem_team_t;
using rocshmem_team_config_t = shmem_team_config_t;

// A context only numbers the PEs of its team.
struct rocshmem_ctx_t {
  rocshmem_team_t team;
};

SHMEMI_ROC bool operator==(rocshmem_ctx_t a, rocshmem_ctx_t b) { return a.team == b.team; }
SHMEMI_ROC bool operator!=(rocshmem_ctx_t a, rocshmem_ctx_t b) { return a.team != b.team; }

// Macros, since a kernel cannot read a host constant of these types.
#define ROCSHMEM_TEAM_WORLD SHMEM_TEAM_WORLD
#define ROCSHMEM_TEAM_SHARED SHMEM_TEAM_SHARED
#define ROCSHMEM_TEAM_INVALID SHMEM_TEAM_INVALID
#define ROCSHMEM_CTX_DEFAULT (rocshmem::rocshmem_ctx_t{SHMEM_TEAM_WORLD})
#define ROCSHMEM_CTX_INVALID (rocshmem::rocshmem_ctx_t{SHMEM_TEAM_INVALID})

enum { ROCSHMEM_SUCCESS, ROCSHMEM_ERROR };
enum { ROCSHMEM_SIGNAL_SET = SHMEM_SIGNAL_SET, ROCSHMEM_SIGNAL_ADD };
enum rocshmem_cmps {
  ROCSHMEM_CMP_EQ = SHMEM_CMP_EQ,
  ROCSHMEM_CMP_NE,
  ROCSHMEM_CMP_GT,
  ROCSHMEM_CMP_GE,
  ROCSHMEM_CMP_LT,
  ROCSHMEM_CMP_LE
};
enum {
  ROCSHMEM_THREAD_SINGLE,
  ROCSHMEM_THREAD_FUNNELED,
  ROCSHMEM_THREAD_WG_FUNNELED,
  ROCSHMEM_THREAD_SERIALIZED,
  ROCSHMEM_THREAD_MULTIPLE
};
enum {
  ROCSHMEM_CTX_ZERO = 0,
  ROCSHMEM_CTX_NOSTORE = 1,
  ROCSHMEM_CTX_SERIALIZED = 2,
  ROCSHMEM_CTX_WG_PRIVATE = 4,
  ROCSHMEM_CTX_SHARED = 8
};
enum { ROCSHMEM_TEAM_DEFAULT_CONFIGS, ROCSHMEM_TEAM_NUM_CONTEXTS = SHMEM_TEAM_NUM_CONTEXTS };
enum { ROCSHMEM_INIT_WITH_MPI_COMM };
constexpr long ROCSHMEM_SYNC_VALUE = SHMEM_SYNC_VALUE;
constexpr size_t ROCSHMEM_BARRIER_SYNC_SIZE = SHMEM_SYNC_SIZE,
                 ROCSHMEM_BCAST_SYNC_SIZE = SHMEM_SYNC_SIZE,
                 ROCSHMEM_REDUCE_SYNC_SIZE = SHMEM_SYNC_SIZE,
                 ROCSHMEM_ALLTOALL_SYNC_SIZE = SHMEM_SYNC_SIZE,
                 ROCSHMEM_FCOLLECT_SYNC_SIZE = SHMEM_SYNC_SIZE,
                 ROCSHMEM_REDUCE_MIN_WRKDATA_SIZE = SHMEM_REDUCE_MIN_WRKDATA_SIZE;

inline void rocshmem_init(MPI_Comm comm = MPI_COMM_WORLD) {
  int relation = MPI_IDENT;
  if (comm != MPI_COMM_WORLD) MPI_Comm_compare(comm, MPI_COMM_WORLD, &relation);
  if (relation != MPI_IDENT && relation != MPI_CONGRUENT)
    shmemi_fail("rocshmem_init",
                "the communicator must hold all processes of MPI_COMM_WORLD, in order");
  shmemi_rocshmem_init(SHMEM_THREAD_MULTIPLE);
}

inline int rocshmem_init_thread(int, int *provided, MPI_Comm comm = MPI_COMM_WORLD) {
  rocshmem_init(comm);
  *provided = ROCSHMEM_THREAD_MULTIPLE;
  return ROCSHMEM_SUCCESS;
}

struct rocshmem_init_attr_t {
  void *mpi_comm;
};

inline int rocshmem_init_attr(unsigned flags, rocshmem_init_attr_t *attr) {
  if (flags != ROCSHMEM_INIT_WITH_MPI_COMM || !attr || !attr->mpi_comm) return ROCSHMEM_ERROR;
  rocshmem_init(*static_cast<MPI_Comm *>(attr->mpi_comm));
  return ROCSHMEM_SUCCESS;
}

inline void rocshmem_finalize() { shmem_finalize(); }
inline void *rocshmem_malloc(size_t size) { return shmem_malloc(size); }
inline void *rocshmem_calloc(size_t count, size_t size) { return shmem_calloc(count, size); }
inline void *rocshmem_align(size_t alignment, size_t size) { return shmem_align(alignment, size); }
inline void rocshmem_free(void *ptr) { shmem_free(ptr); }

inline int rocshmem_team_split_strided(rocshmem_team_t parent, int start, int stride, int size,
                                       const rocshmem_team_config_t *config, long config_mask,
                                       rocshmem_team_t *team) {
  return shmem_team_split_strided(parent, start, stride, size, config, config_mask, team) != 0;
}

inline void rocshmem_team_destroy(rocshmem_team_t team) { shmem_team_destroy(team); }

SHMEMI_ROC void rocshmem_global_exit(int status) {
#ifdef SHMEMI_IN_KERNEL
  shmemi_ask("rocshmem_global_exit", shmemi_question(SHMEMI_ASK_EXIT, nullptr, 0, status), nullptr);
#else
  shmem_global_exit(status);
#endif
}

// The host may ask for these two before rocshmem_init.
SHMEMI_ROC int rocshmem_my_pe() {
#ifndef SHMEMI_IN_KERNEL
  shmemi_rocshmem_connect();
#endif
  return SHMEMI_HERE(_my_pe)();
}

SHMEMI_ROC int rocshmem_n_pes() {
  rocshmem_my_pe();
  return SHMEMI_HERE(_n_pes)();
}

SHMEMI_ROC void rocshmem_query_thread(int *provided) { *provided = ROCSHMEM_THREAD_MULTIPLE; }
SHMEMI_ROC void *rocshmem_ptr(const void *dest, int pe) { return SHMEMI_HERE(_ptr)(dest, pe); }
SHMEMI_ROC int rocshmem_team_my_pe(rocshmem_team_t team) { return SHMEMI_HERE(_team_my_pe)(team); }
SHMEMI_ROC int rocshmem_team_n_pes(rocshmem_team_t team) { return SHMEMI_HERE(_team_n_pes)(team); }
SHMEMI_ROC int rocshmem_team_translate_pe(rocshmem_team_t from, int pe, rocshmem_team_t to) {
  return SHMEMI_HERE(_team_translate_pe)(from, pe, to);
}

// Contexts. Blocks need no setting up, so their calls only meet.
SHMEMI_ROC int rocshmem_team_create_ctx(rocshmem_team_t team, long, rocshmem_ctx_t *ctx) {
  ctx->team = team;
  return team == SHMEM_TEAM_INVALID;
}

SHMEMI_ROC int rocshmem_wg_team_create_ctx(rocshmem_team_t team, long, rocshmem_ctx_t *ctx) {
  ctx->team = team;  // by every thread, since ctx may be shared or each one's own
  shmemi_block_sync();
  return team == SHMEM_TEAM_INVALID;
}

SHMEMI_ROC int rocshmem_ctx_create(int64_t options, rocshmem_ctx_t *ctx) {
  return rocshmem_team_create_ctx(SHMEM_TEAM_WORLD, options, ctx);
}
SHMEMI_ROC int rocshmem_wg_ctx_create(int64_t options, rocshmem_ctx_t *ctx) {
  return rocshmem_wg_team_create_ctx(SHMEM_TEAM_WORLD, options, ctx);
}
SHMEMI_ROC int rocshmem_wg_ctx_create(rocshmem_ctx_t *ctx) {
  return rocshmem_wg_ctx_create(0, ctx);
}
inline void rocshmem_ctx_destroy(rocshmem_ctx_t) { shmem_quiet(); }
SHMEMI_ROC void rocshmem_wg_ctx_destroy(rocshmem_ctx_t *) { shmemx_dev_quiet_block(); }
SHMEMI_ROC void rocshmem_wg_init() { shmemi_block_sync(); }
SHMEMI_ROC void rocshmem_wg_init_thread(int, int *provided) { rocshmem_query_thread(provided); }
SHMEMI_ROC void rocshmem_wg_finalize() { shmemi_block_sync(); }
SHMEMI_ROC int rocshmem_ctx_my_pe(rocshmem_ctx_t ctx) { return rocshmem_team_my_pe(ctx.team); }
SHMEMI_ROC int rocshmem_ctx_n_pes(rocshmem_ctx_t ctx) { return rocshmem_team_n_pes(ctx.team); }

SHMEMI_ROC int shmemi_ctx_pe(rocshmem_ctx_t ctx, int pe) {
  return ctx.team == SHMEM_TEAM_WORLD ? pe
                                      : rocshmem_team_translate_pe(ctx.team, pe, SHMEM_TEAM_WORLD);
}

}  // namespace rocshmem

#include "../slabshmem/compat/rocshmem_routines.hpp"

#endif
