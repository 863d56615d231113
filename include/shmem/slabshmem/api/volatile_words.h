/* In OpenSHMEM 1.3, locks and waits took pointers to volatile. This header lets such calls compile,
 * while the routines keep today's prototypes, which a profiler repeats when it defines one. */
#ifndef SHMEMI_API_VOLATILE_WORDS_H
#define SHMEMI_API_VOLATILE_WORDS_H

/* clang-format off */
/* Calls F(result, name, T, N, parameters, arguments) for each routine. The last two are those that
 * follow the pointer, each with a comma before it. */
#define SHMEMI_VOLATILE_WAITS(F, T, N) \
  F(void, N##_wait, T, N, (, T cmp_value), (, cmp_value)) \
  F(void, N##_wait_until, T, N, (, int cmp, T cmp_value), (, cmp, cmp_value))
#define SHMEMI_VOLATILE_ROUTINES(F) \
  F(void, _set_lock, long, _long, (), ()) \
  F(int, _test_lock, long, _long, (), ()) \
  F(void, _clear_lock, long, _long, (), ()) \
  F(void, _wait, long, _long, (, long cmp_value), (, cmp_value)) \
  F(void, _wait_until, long, _long, (, int cmp, long cmp_value), (, cmp, cmp_value)) \
  SHMEMI_OLD_INTEGERS(SHMEMI_VOLATILE_WAITS, F)

#ifdef __cplusplus
#define SHMEMI_VOLATILE_OVERLOAD(result, name, T, N, parameters, arguments) \
  SHMEMI_FALLBACK inline result shmem##name(volatile T *word SHMEMI_UNWRAP parameters) { \
    return shmem##name(const_cast<T *>(word) SHMEMI_UNWRAP arguments); \
  }
extern "C++" {
SHMEMI_VOLATILE_ROUTINES(SHMEMI_VOLATILE_OVERLOAD)
}

#else
/* C has no overloads. Each routine gets a second declaration for the same symbol, whose parameter
 * is a transparent union and so takes either pointer. The macros send calls to it. */
#define SHMEMI_WORD_POINTER(unused, T, N) \
  typedef union { T *plain; volatile T *qualified; } shmemi##N##_word_t __attribute__((transparent_union));
#define SHMEMI_VOLATILE_ALIAS(result, name, T, N, parameters, arguments) \
  SHMEMI_EXPORT result shmemi##name##_alias(shmemi##N##_word_t word SHMEMI_UNWRAP parameters) \
      __asm__("shmem" #name);
SHMEMI_OLD_INTEGERS(SHMEMI_WORD_POINTER, )
SHMEMI_VOLATILE_ROUTINES(SHMEMI_VOLATILE_ALIAS)

#define shmem_set_lock(...) shmemi_set_lock_alias(__VA_ARGS__)
#define shmem_test_lock(...) shmemi_test_lock_alias(__VA_ARGS__)
#define shmem_clear_lock(...) shmemi_clear_lock_alias(__VA_ARGS__)
#define shmem_wait(...) shmemi_wait_alias(__VA_ARGS__)
#define shmem_short_wait(...) shmemi_short_wait_alias(__VA_ARGS__)
#define shmem_int_wait(...) shmemi_int_wait_alias(__VA_ARGS__)
#define shmem_long_wait(...) shmemi_long_wait_alias(__VA_ARGS__)
#define shmem_longlong_wait(...) shmemi_longlong_wait_alias(__VA_ARGS__)
#define shmem_short_wait_until(...) shmemi_short_wait_until_alias(__VA_ARGS__)
#define shmem_int_wait_until(...) shmemi_int_wait_until_alias(__VA_ARGS__)
#define shmem_long_wait_until(...) shmemi_long_wait_until_alias(__VA_ARGS__)
#define shmem_longlong_wait_until(...) shmemi_longlong_wait_until_alias(__VA_ARGS__)
#ifndef shmem_wait_until /* which is generic from C11 on */
#define shmem_wait_until(...) shmemi_wait_until_alias(__VA_ARGS__)
#endif
#endif
/* clang-format on */

#endif
