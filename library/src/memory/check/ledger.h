/* The blocks of a guarded heap as the program sees them, in the order of their addresses.
 * Any thread may call these. */
#ifndef MEMORY_CHECK_LEDGER_H
#define MEMORY_CHECK_LEDGER_H

#include <pthread.h>
#include <shmemx_strategy.h>
#include <stdbool.h>

typedef struct {
  char *start;
  size_t size;        /* as asked for */
  shmemx_span_t span; /* with its red zones */
  const void *site;   /* of the call that allocated it */
} record_t;

enum { REMEMBERED_FREES = 16 };

#define NO_LIVE_BLOCK "%p is not a live block: a double free, or a pointer into a block"

/* An empty ledger is all zeros, except for its lock. */
typedef struct ledger {
  pthread_mutex_t lock;
  void *tree;
  record_t freed[REMEMBERED_FREES]; /* the last blocks freed, to explain a bad access */
  unsigned frees;
} ledger_t;

/* These two leave a cause when they return false. */
bool ledger_add(ledger_t *ledger, record_t record);
bool ledger_find(ledger_t *ledger, const void *start, record_t *record);
/* The first byte of an access that lies outside the live block it starts in, with a cause, or NULL.
 */
char *ledger_first_outside(ledger_t *ledger, const void *address, size_t size);
/* Removes the block that overlaps these bytes, and returns it. If none does, start is NULL. */
record_t ledger_remove(ledger_t *ledger, char *start, size_t size);

void ledger_visit(ledger_t *ledger, void (*visit)(const record_t *record, void *context),
                  void *context);
void ledger_clear(ledger_t *ledger);

#endif
