/* Decides whether the program's global and static variables are symmetric, and when they are in a
 * file that other PEs map. Outside a job that needs the file, they are left alone. */
#ifndef PROCESS_STATIC_DATA_H
#define PROCESS_STATIC_DATA_H

#include <stdbool.h>

/* Every start calls this before it makes a thread. */
void static_data_prepare(void);

/* False leaves a cause. */
bool static_data_is_symmetric(void);

/* For a job in which another PE of the node can address them. Returns a status. If a write could
 * have been lost, that is a success, and they are not symmetric in this job. */
int static_data_share(void);

/* Once no other PE uses them. */
void static_data_unshare(void);

#endif
