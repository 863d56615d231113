/* Decides when the program's global and static variables move into a file that other PEs can map.
 *
 * In a program that links the library they move as it loads, before MPI or the GPU's runtime know
 * their pages. dlopen changes nothing: they then move at the start, if there is only one thread. */
#ifndef PROCESS_STATIC_DATA_H
#define PROCESS_STATIC_DATA_H

#include "process/static_file.h"

/* Every start calls this before it makes a thread. It does nothing if the variables have moved. */
void static_data_prepare(void);

/* What came of that. SHMEMX_ERR_UNSUPPORTED means that the variables stay private, because a write
 * could have been lost. Any status but success leaves a cause. */
int static_data_status(void);

const static_file_t *static_data_file(void);

#endif
