/* Checks the records of the built-in strategies. */
#ifndef TESTS_UNIT_STRATEGY_CHECKERS_H
#define TESTS_UNIT_STRATEGY_CHECKERS_H

#include <shmemx_strategy.h>
#include <stdbool.h>

typedef struct {
  size_t bytes, blocks;
} block_totals_t;

/* Whether the records of a state that manages size bytes are consistent. It adds the live blocks to
 * *totals. */
typedef bool strategy_checker_t(const void *state, size_t size, block_totals_t *totals);

/* NULL for a strategy that is not built in. */
strategy_checker_t *strategy_checker(const shmemx_strategy_t *strategy);

#endif
