/* A child of fork needs its stack and its thread's records from its first instruction on. If they
 * lie in shared variables, those few pages are private in the parent for the length of the fork. */
#ifndef PROCESS_FORK_STACK_H
#define PROCESS_FORK_STACK_H

#include "process/mappings.h"

/* Lists the pages that it has made private. `records` is the caller's own thread-local state. All
 * three calls need the static file's lock. */
void fork_stack_detach(mapping_list_t *detached, void *records);

/* In the parent: writes what has changed to the file, and maps that again. */
void fork_stack_reattach(mapping_list_t *detached);

/* In the child, where the pages stay private. */
void fork_stack_forget(mapping_list_t *detached);

#endif
