/* The profiling interface: every routine of <shmem.h> again, with a p before its name. */
#ifndef SHMEMI_PSHMEM_H
#define SHMEMI_PSHMEM_H

/* The user's warning flags do not apply to our headers. */
#if __INCLUDE_LEVEL__ && !defined(SHMEMI_WARN_IN_HEADERS)
#pragma GCC system_header
#endif

#include "shmem.h"

/* A profiler defines these routines, so it needs their names without the macros of
 * volatile_words.h. */
#undef shmem_set_lock
#undef shmem_test_lock
#undef shmem_clear_lock
#undef shmem_wait
#undef shmem_short_wait
#undef shmem_int_wait
#undef shmem_long_wait
#undef shmem_longlong_wait
#undef shmem_short_wait_until
#undef shmem_int_wait_until
#undef shmem_long_wait_until
#undef shmem_longlong_wait_until
#ifndef SHMEMI_API_GENERICS_H
#undef shmem_wait_until
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define SHMEMI_ROUTINE(result, name, parameters) SHMEMI_EXPORT result p##name parameters;
SHMEMI_ALL_ROUTINES
#undef SHMEMI_ROUTINE

#ifdef __cplusplus
}
#endif

#endif
