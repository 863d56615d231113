/* Assertions on the structs that programs compile in. If one fails, the change breaks programs
 * that are already built: undo it, or give the struct's layout a new number. */
#ifndef SHMEMI_ABI_LAYOUT_H
#define SHMEMI_ABI_LAYOUT_H

#include "../api/integers.h"

#if defined(__cplusplus) && __cplusplus >= 201103L
#define SHMEMI_ABI_ASSERT static_assert
#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L
#define SHMEMI_ABI_ASSERT _Static_assert
#else /* older languages have no static assertions */
#define SHMEMI_ABI_ASSERT(condition, message) struct shmemi_unchecked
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
