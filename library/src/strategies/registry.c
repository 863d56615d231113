/* Finds strategies by name: the built-in ones, registered ones, and those in shared objects. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/config.h"
#include "base/log.h"
#include "base/parse.h"
#include "strategies/strategies.h"

enum { MOST_STRATEGIES = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const shmemx_strategy_t *known[MOST_STRATEGIES + 1] = {&strategy_single, &strategy_pow2bins,
                                                              &strategy_dlmalloc, &strategy_pinned};

static bool is_complete(const shmemx_strategy_t *table) {
  if (!table) return fail_because(false, "the strategy's table is NULL");
  if (table->version != SHMEMX_STRATEGY_VERSION)
    return fail_because(false, "the strategy's table has version %d, and this library knows %d",
                        table->version, SHMEMX_STRATEGY_VERSION);
  return (table->name && table->name[0] && table->create && table->destroy && table->find &&
          table->take && table->find_resize && table->resize && table->free && table->size_of &&
          table->largest_free) ||
         fail_because(false, "the strategy's table lacks its name or a function");
}

/* The entry with this name, or the first vacant one. */
static const shmemx_strategy_t **entry_for(const char *name) {
  const shmemx_strategy_t **entry = known;
  while (*entry && strcasecmp((*entry)->name, name) != 0) entry++;
  return entry;
}

int strategy_register(const shmemx_strategy_t *strategy) {
  if (!is_complete(strategy)) return SHMEMX_ERR_INVALID;
  int status = SHMEMX_SUCCESS;
  pthread_mutex_lock(&lock);
  const shmemx_strategy_t **entry = entry_for(strategy->name);
  if (entry == known + MOST_STRATEGIES)
    status = fail_because(SHMEMX_ERR_NO_MEMORY, "there are %d strategies already", MOST_STRATEGIES);
  else if (*entry && *entry != strategy)
    status = fail_because(SHMEMX_ERR_INVALID, "the name '%s' is taken", strategy->name);
  else
    *entry = strategy;
  pthread_mutex_unlock(&lock);
  return status;
}

/* The object stays loaded, since heaps and the program may keep its table. */
static const shmemx_strategy_t *load(const char *path) {
  char here[CONFIG_TEXT_BYTES + 2];
  snprintf(here, sizeof here, "./%s", path);
  void *object = strchr(path, '/') ? NULL : dlopen(here, RTLD_NOW | RTLD_LOCAL);
  if (!object) object = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!object) {
    note_cause("cannot load a strategy: %s", dlerror());
    return NULL;
  }
  const shmemx_strategy_t *table = dlsym(object, "shmemx_strategy");
  if (table && is_complete(table)) return table;
  if (!table) note_cause("%s does not define shmemx_strategy", path);
  dlclose(object);
  return NULL;
}

static void explain_unknown(const char *name) {
  char names[256];
  size_t length = 0;
  for (const shmemx_strategy_t **entry = known; *entry && length < sizeof names; entry++)
    length += (size_t)snprintf(names + length, sizeof names - length, "%s, ", (*entry)->name);
  note_cause("no strategy is named '%.80s'; use %sor the path of a shared object", name, names);
}

const shmemx_strategy_t *strategy_find(const char *name) {
  char trimmed[CONFIG_TEXT_BYTES];
  parse_trim(name, trimmed, sizeof trimmed);
  pthread_mutex_lock(&lock);
  const shmemx_strategy_t *table = *entry_for(trimmed);
  if (!table) explain_unknown(trimmed);
  pthread_mutex_unlock(&lock);
  return !table && (strchr(trimmed, '/') || strstr(trimmed, ".so")) ? load(trimmed) : table;
}
