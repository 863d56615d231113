/* The built-in strategies, and the registry that finds any strategy by name. */
#ifndef STRATEGIES_STRATEGIES_H
#define STRATEGIES_STRATEGIES_H

#include <shmemx_strategy.h>

extern const shmemx_strategy_t strategy_single;
extern const shmemx_strategy_t strategy_pow2bins;
extern const shmemx_strategy_t strategy_dlmalloc;
extern const shmemx_strategy_t strategy_pinned;

/* On failure these leave a failure_cause. */
int strategy_register(const shmemx_strategy_t *strategy);
const shmemx_strategy_t *strategy_find(const char *name);

#endif
