/* Gives a child of fork its own copy of the variables, which it would otherwise share with its
 * parent. */
#ifndef PROCESS_FORK_COPY_H
#define PROCESS_FORK_COPY_H

#include "process/static_file.h"

/* Call once. Forks make a copy whenever the file is mapped, and in the child it no longer is. */
void fork_copy_register(static_file_t *file);

#endif
