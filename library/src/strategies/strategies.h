/* The built-in strategies, and the registry that finds any strategy by name. */
#ifndef STRATEGIES_STRATEGIES_H
#define STRATEGIES_STRATEGIES_H

#include <shmemx_strategy.h>
#include <stdbool.h>

extern const shmemx_strategy_t strategy_single;
extern const shmemx_strategy_t strategy_pow2bins;
extern const shmemx_strategy_t strategy_dlmalloc;
extern const shmemx_strategy_t strategy_pinned;

typedef struct {
  size_t bytes, blocks;
} block_totals_t;

/* For tests: whether the records of a state that manages size bytes are consistent. It adds the
 * live blocks to *totals. */
typedef bool strategy_checker_t(const void *state, size_t size, block_totals_t *totals);
strategy_checker_t single_is_valid, pow2bins_is_valid, best_fit_is_valid, pinned_is_valid;

/* NULL for a strategy that is not built in. */
strategy_checker_t *strategy_checker(const shmemx_strategy_t *strategy);

/* On failure these leave a failure_cause. */
int strategy_register(const shmemx_strategy_t *strategy);
const shmemx_strategy_t *strategy_find(const char *name);

#endif
