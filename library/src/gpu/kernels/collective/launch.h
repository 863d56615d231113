/* What the host gives the kernel of a collective on a stream, and the team's state on the GPU. */
#ifndef GPU_KERNELS_COLLECTIVE_LAUNCH_H
#define GPU_KERNELS_COLLECTIVE_LAUNCH_H

#include <slabshmem/collectives/arguments.h>

enum {
  CHANNEL_MOST_PES = 64,
  CHANNEL_MOST_BLOCKS = 64, /* one for each bit of `left` */
  CHANNEL_MOST_THREADS = 512,
  SMALL_MOST_PES = 8,   /* of the kernel for small calls */
  SMALL_ROW = 128 << 10 /* its rows, if it has several */
};

/* A scratch buffer holds the counts of staged.h's meetings, then packets, and then its rows. */
enum {
  SCRATCH_BYTES = 16 << 20,
  SCRATCH_PACKETS_AT = CHANNEL_MOST_BLOCKS * CHANNEL_MOST_PES * sizeof(uint64_t),
  SCRATCH_PACKET_BYTES = 4 << 20,
  SCRATCH_ROWS_AT = SCRATCH_PACKETS_AT + SCRATCH_PACKET_BYTES
};

/* Where a buffer lies in a heap or slab. */
typedef struct {
  uint64_t key, offset;
} gpu_place_t;

enum {
  HEADER_LACKS_SCRATCH = 1,
  HEADER_NEEDS_STAGING = 2, /* peers cannot work on this PE's buffers where they lie */
  HEADER_IS_IRREGULAR = 4,  /* they are not aligned for vectors, or the call is a rare one */
  HEADER_FLAG_BITS = 3,
  HEADER_FIELD_BITS = 48 /* each word's other bits hold the call's number */
};

/* What each PE tells all others of a call. It travels in pairs of words. */
typedef struct __attribute__((aligned(16))) {
  uint64_t size, call; /* `call` is a signature above the flags */
  uint64_t capture, dest_stride;
  gpu_place_t source, dest; /* an alltoallv gives the place of its sizes as the source */
} gpu_header_t;

/* Which call this is, since the order of graphs cannot be known. Captured calls count on. */
enum { CAPTURE_NONE_YET, CAPTURE_EAGER, CAPTURE_FIRST };

/* A team's channel is a gpu_channel_t, a gpu_member_t for each PE, and then a gpu_inbox_t for each.
 * It is symmetric, and starts as zeros. */
typedef struct __attribute__((aligned(32))) {
  uint64_t ticket; /* see handshake.h */
  uint64_t may_leave, left;
  uint64_t is_scratch_clear;
} gpu_channel_t;

/* Where this PE reaches a member. */
typedef struct __attribute__((aligned(32))) {
  struct gpu_inbox *inbox; /* the member's, for this PE */
  char *scratch;
  int pe, node_rank;
} gpu_member_t;

typedef struct __attribute__((aligned(32))) gpu_inbox {
  gpu_header_t headers[2]; /* for even and odd calls */
  uint64_t done;           /* the weight of the sender's blocks that have finished */
} gpu_inbox_t;

/* A PE has a part of its source for each receiver, and of its dest for each sender. */
typedef struct {
  uint64_t source_stride, dest_stride; /* between parts; 0 if all ranks have the same one */
  uint64_t receivers, senders;         /* a bit for each rank, but never this PE's */
  uint32_t row;                        /* the room for a part; 0 if the call cannot go in packets */
  bool is_small;                       /* so packets are the faster way for any buffers */
  bool is_aligned;                     /* each part, for words of 8 bytes */
  bool gives;                          /* in a broadcast only the root does */
} gpu_packet_plan_t;

/* The larger of a call's buffers has a part for each PE. */
typedef struct {
  uint64_t part, total; /* the bytes of one part, and of all */
  uint32_t chunk;       /* of a part, for one block and round; 0 if the call cannot be staged */
  uint32_t rows;        /* that each block has, of one chunk each */
  bool is_two_shot;     /* each PE passes on one part of the result */
} gpu_staged_plan_t;

/* Each has code of its own in the kernel. */
enum { ONLY_MOVES, BFLOAT16_SUMS, HALF_SUMS, FLOAT_SUMS, ANY_REDUCER };

/* This PE's work on the buffers in place. */
typedef struct {
  uint64_t size, offsets[2]; /* of its bytes in every source, and in every dest */
} gpu_direct_plan_t;

typedef struct {
  gpu_channel_t *channel; /* NULL if the PE is alone, or its GPU does not reach all the others */
  int rank, pes;
  gpu_header_t header;
  gpu_packet_plan_t packets;
  bool has_atomics; /* in all members' channels */
  bool is_one_gpu;
  bool is_barrier, completes_puts;
  uint8_t arithmetic;
  uint32_t patience; /* the polls after which only the first block goes on waiting */
  gpu_direct_plan_t direct;
  char *const *copies[2]; /* of the heaps that hold source and dest, by rank on the node */
  char *buffers[2];       /* whose places the header gives */
  double reciprocal;      /* of pes */
  shmemi_collective_t args;
  gpu_staged_plan_t staged;
  char routine[SHMEMI_ROUTINE_BYTES];
} gpu_collective_t;

/* PEs pass sizes of their own to these. */
SHMEMI_INLINE bool gpu_sizes_may_differ(shmemi_collective_kind_t kind) {
  return kind == SHMEMI_COLLECT || kind == SHMEMI_ALLTOALLV;
}

#endif
