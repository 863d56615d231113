#ifndef API_SHMEMX_DEV_HEAP_H
#define API_SHMEMX_DEV_HEAP_H

#include <stdbool.h>

bool dev_heap_is_open(void);

#endif
