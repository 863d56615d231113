/* Assertions on the structs that programs compile in. If one fails, the change breaks programs
 * that are already built: undo it, or give the struct's layout a new number. */
#ifndef SHMEMI_ABI_LAYOUT_H
#define SHMEMI_ABI_LAYOUT_H

#include "../api/integers.h"

#ifdef __cplusplus
#define SHMEMI_ABI_ASSERT static_assert
#else
#define SHMEMI_ABI_ASSERT _Static_assert
#endif

#define SHMEMI_ABI_SIZE(type, bytes) \
  SHMEMI_ABI_ASSERT(sizeof(type) == (bytes), "the size of " #type " has changed")
#ifdef SHMEMI_RUN_TIME_COMPILER /* which has no offsetof */
#define SHMEMI_ABI_OFFSET(type, member, bytes) static_assert(true)
#else
#define SHMEMI_ABI_OFFSET(type, member, bytes) \
  SHMEMI_ABI_ASSERT(offsetof(type, member) == (bytes), #member " has moved in " #type)
#endif

#endif
