#include <stdbool.h>
static inline bool ledger_allows(struct ledger *l, const void *a, size_t s) { return l && a && s; }
