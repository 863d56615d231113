/* What a long wait in a kernel shares with the host's watchdog thread. */
#ifndef SHMEMI_ABI_WATCHDOG_H
#define SHMEMI_ABI_WATCHDOG_H

#include "../arch/portable.h"
#include "layout.h"

typedef enum {
  SHMEMI_AWAITS_PE,      /* whose number is the value; `seen` may hold the team's handle */
  SHMEMI_AWAITS_WORD,    /* to compare so with the value */
  SHMEMI_AWAITS_ANY,     /* of several words, each compared with the value */
  SHMEMI_AWAITS_ANY_OWN, /* of several words, each compared with a value of its own */
} shmemi_awaited_kind_t;

typedef enum { SHMEMI_AS_UNSIGNED, SHMEMI_AS_SIGNED, SHMEMI_AS_BITS } shmemi_notation_t;

/* What a wait is for. */
typedef struct {
  const void *word;
  uint64_t value;
  uint64_t seen; /* in the word; for several words, their number */
  uint8_t kind, notation, width, comparison;
} shmemi_awaited_t;

SHMEMI_ABI_SIZE(shmemi_awaited_t, 32);
SHMEMI_ABI_OFFSET(shmemi_awaited_t, word, 0);
SHMEMI_ABI_OFFSET(shmemi_awaited_t, value, 8);
SHMEMI_ABI_OFFSET(shmemi_awaited_t, seen, 16);
SHMEMI_ABI_OFFSET(shmemi_awaited_t, kind, 24);

/* The watchdog's clock counts ticks from 1 to SHMEMI_LAST_TICK, and then starts again. */
enum { SHMEMI_LAST_TICK = (1 << 20) - 1, SHMEMI_JOB_ENDS = 0 };

/* In pinned memory. It holds one report at a time. */
typedef struct {
  uint32_t clock; /* or SHMEMI_JOB_ENDS */
  uint32_t reports_read;
  uint32_t timeout_ticks;  /* a wait that is so long keeps reporting; UINT32_MAX for never */
  uint32_t spares_context; /* the process outlives the job, so the library's kernels do not trap */
  /* Kernels write the rest. */
  uint32_t has_seen_wait;
  uint32_t reports_written;
  shmemi_awaited_t awaited;
  uint32_t waited; /* in ticks */
  char routine[68];
} shmemi_watchdog_t;

SHMEMI_ABI_SIZE(shmemi_watchdog_t, 128);
SHMEMI_ABI_OFFSET(shmemi_watchdog_t, clock, 0);
SHMEMI_ABI_OFFSET(shmemi_watchdog_t, reports_read, 4);
SHMEMI_ABI_OFFSET(shmemi_watchdog_t, timeout_ticks, 8);
SHMEMI_ABI_OFFSET(shmemi_watchdog_t, spares_context, 12);
SHMEMI_ABI_OFFSET(shmemi_watchdog_t, has_seen_wait, 16);
SHMEMI_ABI_OFFSET(shmemi_watchdog_t, reports_written, 20);
SHMEMI_ABI_OFFSET(shmemi_watchdog_t, awaited, 24);
SHMEMI_ABI_OFFSET(shmemi_watchdog_t, waited, 56);
SHMEMI_ABI_OFFSET(shmemi_watchdog_t, routine, 60);

#endif
