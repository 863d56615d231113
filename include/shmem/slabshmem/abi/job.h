/* What the library tells kernels about the job. A change here, or in a header of this folder that
 * this one includes, needs a new SHMEMI_JOB_LAYOUT. */
#ifndef SHMEMI_ABI_JOB_H
#define SHMEMI_ABI_JOB_H

#include "mailbox.h"
#include "members.h"
#include "reduction.h"
#include "slab_handle.h"
#include "watchdog.h"

enum { SHMEMI_JOB_LAYOUT = 7, SHMEMI_SHORTCUT_PES = 32 };

/* A heap that kernels load from and store to. */
typedef struct __attribute__((aligned(16))) {
  char *base;         /* NULL ends the table */
  uint64_t size;      /* 0 while the entry holds no heap */
  char *const *peers; /* by rank on the node; NULL for a copy that is not mapped */
  /* Over PCIe, a GPU's atomics on pinned memory would race with the CPU's and other GPUs'. */
  bool leaves_atomics_to_host;
  /* This GPU has no atomics in some peer's memory, so each PE applies those on its own copy. */
  bool leaves_atomics_to_owner;
  bool lacks_some_pes; /* of the job */
  uint32_t key;        /* tells heaps apart, and is the same on all PEs */
} shmemi_reach_t;

SHMEMI_ABI_SIZE(shmemi_reach_t, 32);
SHMEMI_ABI_OFFSET(shmemi_reach_t, base, 0);
SHMEMI_ABI_OFFSET(shmemi_reach_t, size, 8);
SHMEMI_ABI_OFFSET(shmemi_reach_t, peers, 16);
SHMEMI_ABI_OFFSET(shmemi_reach_t, leaves_atomics_to_host, 24);
SHMEMI_ABI_OFFSET(shmemi_reach_t, leaves_atomics_to_owner, 25);
SHMEMI_ABI_OFFSET(shmemi_reach_t, lacks_some_pes, 26);
SHMEMI_ABI_OFFSET(shmemi_reach_t, key, 28);

/* Addresses that hold one device heap at a time, and that a kernel translates with no load. */
typedef struct __attribute__((aligned(16))) {
  char *base;
  /* Less the last 8 bytes, so that a word needs one comparison. 0 if there are none. */
  uint64_t size;
  char *peers[SHMEMI_SHORTCUT_PES]; /* by PE, counted from the node's first; NULL if not mapped */
} shmemi_shortcut_t;

SHMEMI_ABI_SIZE(shmemi_shortcut_t, 272);
SHMEMI_ABI_OFFSET(shmemi_shortcut_t, base, 0);
SHMEMI_ABI_OFFSET(shmemi_shortcut_t, size, 8);
SHMEMI_ABI_OFFSET(shmemi_shortcut_t, peers, 16);

/* A number for a place in symmetric memory, which is the same on all PEs. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_symmetric_name(uint32_t key, uint64_t offset) {
  return ((uint64_t)key + 1) * 0x9e3779b97f4a7c15U + offset;
}

/* In an NVSHMEM job, the team of the PEs that have the same rank on their nodes. */
enum { SHMEMI_HANDLE_ACROSS_NODES = 8192 };

/* A team's control words, which are symmetric and start as zeros. */
enum {
  SHMEMI_TEAM_CALLERS, /* this PE's scopes that are in a collective on it */
  /* A cache line away, since a load waits for the atomics on its line. */
  SHMEMI_TEAM_BARRIERS = 16, /* how many it has passed */
  SHMEMI_TEAM_SMALL_CALLS,   /* how many collectives it has made with packets */
  SHMEMI_TEAM_FLAGS          /* two for each signal that this PE gets in a barrier */
};

/* In each round of a barrier a PE signals this many others, at most. */
enum { SHMEMI_FAN_OUT = 7 };

SHMEMI_INLINE int shmemi_signals_in_round(int size, int distance) {
  return (int)shmemi_min32(SHMEMI_FAN_OUT, (uint32_t)((size - 1) / distance));
}

/* A barrier can carry a number of 47 bits. It gives the highest, with this flag if any differed. */
#define SHMEMI_DIFFERS ((uint64_t)1 << 47)

/* A packet is two words, each with 4 bytes of data and a tag. A team that uses packets has two
 * buffers, each with this many for every sender. */
enum { SHMEMI_PACKET_DATA = 8, SHMEMI_PACKET_BYTES = 16, SHMEMI_PACKETS_PER_SENDER = 64 };

typedef struct {
  shmemi_members_t members; /* size 0 if the slot holds no team */
  int rank;
  shmem_team_t handle;
  uint64_t *words;    /* its control words; NULL if no heap in GPU memory spans it */
  char *const *peers; /* of the memory that holds them */
  uint32_t offset;    /* of the words in that memory */
  uint32_t packets;   /* bytes from the words to its packet buffers; 0 if it has none */
  bool is_mapped;     /* the stores of each member reach the words of all */
} shmemi_team_t;

SHMEMI_ABI_SIZE(shmemi_team_t, 56);
SHMEMI_ABI_OFFSET(shmemi_team_t, members, 0);
SHMEMI_ABI_OFFSET(shmemi_team_t, rank, 12);
SHMEMI_ABI_OFFSET(shmemi_team_t, handle, 16);
SHMEMI_ABI_OFFSET(shmemi_team_t, words, 24);
SHMEMI_ABI_OFFSET(shmemi_team_t, peers, 32);
SHMEMI_ABI_OFFSET(shmemi_team_t, offset, 40);
SHMEMI_ABI_OFFSET(shmemi_team_t, packets, 44);
SHMEMI_ABI_OFFSET(shmemi_team_t, is_mapped, 48);

typedef struct {
  uint64_t start, end;
} shmemi_bounds_t;

typedef struct {
  int pe, npes;          /* 0 PEs until the library has filled this in */
  shmemi_members_t node; /* evenly spaced */
  bool checks;           /* the host checks every access first */
  uint32_t team_count;
  shmemi_shortcut_t shortcut;
  /* In device memory. */
  const shmemi_reach_t *heaps;
  const shmemi_team_t *teams; /* by handle minus 1 */
  /* A PE's accesses to itself take any address outside these bounds. They enclose all addresses,
   * but in a rocSHMEM or NVSHMEM job only symmetric host memory. */
  const shmemi_bounds_t *host_memory;
  const uint64_t *shortcut_name; /* the shmemi_symmetric_name of the shortcut's base */
  uint64_t *tickets;
  uint64_t *reports_claimed;
  /* In pinned memory. */
  shmemi_mailbox_t *mailbox;
  shmemi_watchdog_t *watchdog;
  uint32_t warning_ticks;  /* UINT32_MAX for never */
  const int *const *lists; /* of members, by number; in device memory */
} shmemi_job_t;

SHMEMI_ABI_SIZE(shmemi_job_t, 384);
SHMEMI_ABI_OFFSET(shmemi_job_t, pe, 0);
SHMEMI_ABI_OFFSET(shmemi_job_t, npes, 4);
SHMEMI_ABI_OFFSET(shmemi_job_t, node, 8);
SHMEMI_ABI_OFFSET(shmemi_job_t, checks, 20);
SHMEMI_ABI_OFFSET(shmemi_job_t, team_count, 24);
SHMEMI_ABI_OFFSET(shmemi_job_t, shortcut, 32);
SHMEMI_ABI_OFFSET(shmemi_job_t, heaps, 304);
SHMEMI_ABI_OFFSET(shmemi_job_t, teams, 312);
SHMEMI_ABI_OFFSET(shmemi_job_t, host_memory, 320);
SHMEMI_ABI_OFFSET(shmemi_job_t, shortcut_name, 328);
SHMEMI_ABI_OFFSET(shmemi_job_t, tickets, 336);
SHMEMI_ABI_OFFSET(shmemi_job_t, reports_claimed, 344);
SHMEMI_ABI_OFFSET(shmemi_job_t, mailbox, 352);
SHMEMI_ABI_OFFSET(shmemi_job_t, watchdog, 360);
SHMEMI_ABI_OFFSET(shmemi_job_t, warning_ticks, 368);
SHMEMI_ABI_OFFSET(shmemi_job_t, lists, 376);

/* A module's constants. None may be written while a kernel reads it, so each is a variable of its
 * own, which is written once when it becomes known, and cleared at its end. */
typedef enum {
  SHMEMI_CONSTANT_JOB,      /* a shmemi_job_t */
  SHMEMI_CONSTANT_WORLD,    /* a shmemi_team_t, once the world has control words */
  SHMEMI_CONSTANT_DEV_SLAB, /* the shmemx_slab_t behind shmemx_dev_malloc, which needs no job */
  SHMEMI_CONSTANTS
} shmemi_constant_t;

/* How the library reaches one translation unit's constants. The layout always comes first, since it
 * is how a program tells its release. */
typedef struct shmemi_listener {
  int layout;
  bool (*fill)(shmemi_constant_t which, const void *value, void *stream); /* false if it cannot */
  void *(*any_kernel)(void); /* a CUfunction, which leads to the others; or NULL */
  /* The rest is the library's. */
  struct shmemi_listener *next;
  bool has[SHMEMI_CONSTANTS];
} shmemi_listener_t;

SHMEMI_ABI_SIZE(shmemi_listener_t, 40);
SHMEMI_ABI_OFFSET(shmemi_listener_t, layout, 0);
SHMEMI_ABI_OFFSET(shmemi_listener_t, fill, 8);
SHMEMI_ABI_OFFSET(shmemi_listener_t, any_kernel, 16);

#ifdef __cplusplus
extern "C" {
#endif
SHMEMI_EXPORT void shmemi_job_listen(shmemi_listener_t *listener);
SHMEMI_EXPORT void shmemi_job_unlisten(shmemi_listener_t *listener);

/* Ends the job with the PE's number and the message. */
SHMEMI_EXPORT __attribute__((noreturn)) void shmemi_fail(const char *routine, const char *message);

/* What a CPU thread calls, where a kernel would use the mailbox, a team's barrier and the watchdog.
 * They end the job unless layout is the library's SHMEMI_JOB_LAYOUT. */
SHMEMI_EXPORT uint64_t shmemi_cpu_ask(int layout, const char *routine,
                                      const shmemi_request_t *request, void *payload);
SHMEMI_EXPORT uint64_t shmemi_cpu_exchange(int layout, const char *routine, shmem_team_t team,
                                           uint64_t value);
SHMEMI_EXPORT uint32_t shmemi_cpu_wait(int layout, const char *routine,
                                       const shmemi_awaited_t *awaited, uint32_t polls);
#ifdef __cplusplus
}
#endif

#endif
