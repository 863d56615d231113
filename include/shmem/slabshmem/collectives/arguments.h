/* The arguments of a team's collective, on untyped data. */
#ifndef SHMEMI_COLLECTIVES_ARGUMENTS_H
#define SHMEMI_COLLECTIVES_ARGUMENTS_H

#include "../abi/job.h"

typedef enum {
  /* These can use packets. */
  SHMEMI_BROADCAST,
  SHMEMI_FCOLLECT,
  SHMEMI_ALLTOALL,
  SHMEMI_REDUCE_SCATTER,
  SHMEMI_REDUCE,
  /* These cannot. */
  SHMEMI_INSCAN,
  SHMEMI_EXSCAN,
  SHMEMI_COLLECT,
  SHMEMI_ALLTOALLS,
  SHMEMI_ALLTOALLV
} shmemi_collective_kind_t;

typedef struct {
  shmemi_collective_kind_t kind;
  shmem_team_t team;
  char *dest;
  const char *source;
  size_t size; /* the bytes that one PE has for one other; for an alltoallv, the capacity */
  int root;
  shmemi_reducer_t reducer;             /* an alltoalls uses its width alone */
  ptrdiff_t dest_stride, source_stride; /* of an alltoalls, in elements */
  size_t *received;                     /* these two are an alltoallv's */
  const size_t *sizes;
} shmemi_collective_t;

/* A call that a kernel hands to the host. A change to either needs a new SHMEMI_JOB_LAYOUT. */
typedef struct {
  shmemi_collective_t args;
  uint64_t digest;
  char routine[SHMEMI_ROUTINE_BYTES];
} shmemi_handed_call_t;

SHMEMI_ABI_SIZE(shmemi_collective_t, 80);
SHMEMI_ABI_SIZE(shmemi_handed_call_t, 152);

SHMEMI_ALWAYS_INLINE shmemi_collective_t shmemi_collective(shmemi_collective_kind_t kind,
                                                           shmem_team_t team, void *dest,
                                                           const void *source, size_t size) {
  shmemi_collective_t args = {kind, team, (char *)dest, (const char *)source, size, 0, {0, 0, 0}, 0,
                              0,    NULL, NULL};
  return args;
}

SHMEMI_ALWAYS_INLINE bool shmemi_combines(shmemi_collective_kind_t kind) {
  return kind >= SHMEMI_REDUCE_SCATTER && kind <= SHMEMI_EXSCAN;
}

/* Whether a PE has other data for each PE. */
SHMEMI_ALWAYS_INLINE bool shmemi_is_personal(shmemi_collective_kind_t kind) {
  return kind == SHMEMI_ALLTOALL || kind == SHMEMI_ALLTOALLS || kind == SHMEMI_REDUCE_SCATTER;
}

/* 14 bits for the kind of call, and its reducer or root. Only large teams' roots need more. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_call_signature(shmemi_collective_t args) {
  uint32_t detail =
      shmemi_combines(args.kind) ? shmemi_reducer_signature(args.reducer) : (uint32_t)args.root;
  return args.size ? detail << 4 | args.kind : 0;
}

SHMEMI_ALWAYS_INLINE shmemi_reduction_t shmemi_reduction_of(shmemi_collective_t args,
                                                            shmemi_members_t members) {
  shmemi_delivery_t delivery = args.kind == SHMEMI_REDUCE           ? SHMEMI_TO_ALL
                               : args.kind == SHMEMI_REDUCE_SCATTER ? SHMEMI_TO_SELF
                               : args.kind == SHMEMI_INSCAN         ? SHMEMI_INCLUSIVE
                                                                    : SHMEMI_EXCLUSIVE;
  shmemi_reduction_t whole = {args.dest, args.source, args.size, members, delivery, args.reducer};
  return whole;
}

#endif
