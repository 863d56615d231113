/* The arguments of a team's collective, on untyped data. */
#ifndef SHMEMI_COMM_ARGUMENTS_H
#define SHMEMI_COMM_ARGUMENTS_H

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
  shmemi_fold_t fold;                   /* an alltoalls uses its width alone */
  ptrdiff_t dest_stride, source_stride; /* of an alltoalls, in elements */
  size_t *received;                     /* these two are an alltoallv's */
  const size_t *sizes;
} shmemi_collective_t;

SHMEMI_ALWAYS_INLINE shmemi_collective_t shmemi_collective(shmemi_collective_kind_t kind,
                                                           shmem_team_t team, void *dest,
                                                           const void *source, size_t size) {
  shmemi_collective_t asked = {
      kind, team, (char *)dest, (const char *)source, size, 0, {0, 0, 0}, 0, 0, NULL, NULL};
  return asked;
}

SHMEMI_ALWAYS_INLINE bool shmemi_combines(shmemi_collective_kind_t kind) {
  return kind >= SHMEMI_REDUCE_SCATTER && kind <= SHMEMI_EXSCAN;
}

/* Whether a PE has other data for each PE. */
SHMEMI_ALWAYS_INLINE bool shmemi_is_personal(shmemi_collective_kind_t kind) {
  return kind == SHMEMI_ALLTOALL || kind == SHMEMI_ALLTOALLS || kind == SHMEMI_REDUCE_SCATTER;
}

/* 14 bits for the kind of call, and its fold or root. Only large teams' roots need more. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_call_signature(shmemi_collective_t asked) {
  uint32_t detail =
      shmemi_combines(asked.kind) ? shmemi_fold_signature(asked.fold) : (uint32_t)asked.root;
  return asked.size ? detail << 4 | asked.kind : 0;
}

SHMEMI_ALWAYS_INLINE shmemi_reduction_t shmemi_reduction_of(shmemi_collective_t asked,
                                                            shmemi_members_t members) {
  shmemi_delivery_t delivery = asked.kind == SHMEMI_REDUCE           ? SHMEMI_TO_ALL
                               : asked.kind == SHMEMI_REDUCE_SCATTER ? SHMEMI_TO_SELF
                               : asked.kind == SHMEMI_INSCAN         ? SHMEMI_INCLUSIVE
                                                                     : SHMEMI_EXCLUSIVE;
  shmemi_reduction_t whole = {asked.dest, asked.source, asked.size, members, delivery, asked.fold};
  return whole;
}

/* Whether the result must be moved to the front of dest at the end. See shmemi_share_of. */
SHMEMI_ALWAYS_INLINE bool shmemi_needs_shift(shmemi_collective_t asked) {
  return asked.kind == SHMEMI_REDUCE_SCATTER && asked.dest == asked.source;
}

#endif
