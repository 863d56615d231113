// Waits and tests on the types for which rocSHMEM has them and OpenSHMEM has none: those of one
// byte, and floating-point numbers. These compare as numbers, so 0 equals -0 and a NaN equals
// nothing.
#ifndef SHMEMI_COMPAT_NUMBER_WAITS_HPP
#define SHMEMI_COMPAT_NUMBER_WAITS_HPP

#include "forward.h"

// clang-format off
#define SHMEMI_NUMBER_WAIT_TYPES(X, A) \
  SHMEMI_CHARS(X, A) SHMEMI_FLOATS(X, A) X(A, int8_t, _int8) X(A, uint8_t, _uint8)

// shmemi_as_float::number(bits) is the number that a word of that type holds, and so on.
#define SHMEMI_READER(N, ...) struct shmemi_as##N { static SHMEMI_ANYWHERE auto number(uint64_t word) { __VA_ARGS__; } };
#define SHMEMI_PLAIN_READER(unused, T, N) SHMEMI_READER(N, SHMEMI_AS(T, value, word); return value)
SHMEMI_NUMBER_WAIT_TYPES(SHMEMI_PLAIN_READER, )
SHMEMI_READER(_int16, return static_cast<int16_t>(word))
SHMEMI_READER(_uint16, return static_cast<uint16_t>(word))
SHMEMI_READER(_half, return shmemi_widen_half(static_cast<uint16_t>(word)))
SHMEMI_READER(_bfloat16, return shmemi_widen_bfloat16(static_cast<uint16_t>(word)))
// clang-format on

SHMEMI_FOR_BOTH uint64_t shmemi_load_watched(const void *word, size_t width) {
#ifdef SHMEMI_IN_KERNEL
  if (width > 1) return shmemi_word_load_acquire(word, width);
  uint64_t bits = shmemi_word_load_relaxed(word, width);
#else
  uint64_t bits = 0;
  shmem_getmem(&bits, word, width, shmem_my_pe());  // which reads device memory too
#endif
  shmemi_system_fence();
  return bits;
}

template <typename Reader, typename T>
SHMEMI_FOR_BOTH bool shmemi_number_holds(const char *routine, const T *word, int cmp,
                                         const T &value) {
  if (!word) shmemi_fault(routine, "the address to watch is NULL");
  if (!shmemi_is_comparison(cmp)) shmemi_fault(routine, "the comparison is none of ROCSHMEM_CMP_*");
  auto found = Reader::number(shmemi_load_watched(word, sizeof(T)));
  auto wanted = Reader::number(shmemi_bits_of(&value, sizeof(T)));
  switch (cmp) {
    case SHMEM_CMP_EQ: return found == wanted;
    case SHMEM_CMP_NE: return found != wanted;
    case SHMEM_CMP_GT: return found > wanted;
    case SHMEM_CMP_GE: return found >= wanted;
    case SHMEM_CMP_LT: return found < wanted;
    default: return found <= wanted;
  }
}

// The arguments of one call. Word i is compared with values[i * step].
template <typename T>
struct shmemi_number_watch {
  const char *routine;
  bool waits;
  const T *words;
  size_t count;
  const int *excluded;
  int cmp;
  const T *values;
  size_t step;
};

// One step of a wait for the word at an index, or from there on for any.
template <typename T>
SHMEMI_FOR_BOTH void shmemi_number_step(uint32_t *polls, shmemi_number_watch<T> watch,
                                        shmemi_awaited_kind_t kind, size_t index) {
  if (!shmemi_wait_count(polls)) return;
  const T *word = watch.words + index;
  shmemi_wait_check(
      polls, watch.routine,
      {word, shmemi_bits_of(watch.values + index * watch.step, sizeof(T)),
       kind == SHMEMI_AWAITS_WORD ? shmemi_load_watched(word, sizeof(T)) : watch.count,
       static_cast<uint8_t>(kind), SHMEMI_AS_BITS, sizeof(T), static_cast<uint8_t>(watch.cmp)});
}

template <typename Reader, typename T>
SHMEMI_FOR_BOTH bool shmemi_all_numbers(shmemi_number_watch<T> watch) {
  uint32_t polls = 0;
  for (size_t i = 0; i < watch.count;) {
    if ((watch.excluded && watch.excluded[i]) ||
        shmemi_number_holds<Reader>(watch.routine, watch.words + i, watch.cmp,
                                    watch.values[i * watch.step]))
      i++;
    else if (watch.waits)
      shmemi_number_step(&polls, watch, SHMEMI_AWAITS_WORD, i);
    else
      return false;
  }
  return true;
}

// Lists the first `most` words that satisfy the comparison, and returns their number.
template <typename Reader, typename T>
SHMEMI_FOR_BOTH size_t shmemi_some_numbers(shmemi_number_watch<T> watch, size_t most,
                                           size_t *indices) {
  for (uint32_t polls = 0;;) {
    size_t found = 0;
    size_t skipped = 0;
    for (size_t i = 0; i < watch.count && found < most; i++) {
      if (watch.excluded && watch.excluded[i])
        skipped++;
      else if (shmemi_number_holds<Reader>(watch.routine, watch.words + i, watch.cmp,
                                           watch.values[i * watch.step]))
        indices[found++] = i;
    }
    if (found || skipped == watch.count || !watch.waits) return found;
    shmemi_number_step(&polls, watch, watch.step ? SHMEMI_AWAITS_ANY_OWN : SHMEMI_AWAITS_ANY, 0);
  }
}

// clang-format off
// shmemi_number_wait_until_all<shmemi_as_float>(routine, the standard's arguments), and so on.
#define SHMEMI_NUMBER_FORM(result, op, ...) \
  template <typename Reader, typename T> SHMEMI_FOR_BOTH result shmemi_number##op(const char *routine, T *ivars, __VA_ARGS__)
#define SHMEMI_NUMBER_SETS(result, waits, op, S, V, values, step) \
  SHMEMI_NUMBER_FORM(result, op##_all##S, size_t nelems, const int *status, int cmp, V value) { \
    return static_cast<result>(shmemi_all_numbers<Reader, T>({routine, waits, ivars, nelems, status, cmp, values, step})); \
  } \
  SHMEMI_NUMBER_FORM(size_t, op##_any##S, size_t nelems, const int *status, int cmp, V value) { \
    size_t index = SIZE_MAX; \
    shmemi_some_numbers<Reader, T>({routine, waits, ivars, nelems, status, cmp, values, step}, 1, &index); \
    return index; \
  } \
  SHMEMI_NUMBER_FORM(size_t, op##_some##S, size_t nelems, size_t *indices, const int *status, int cmp, V value) { \
    return shmemi_some_numbers<Reader, T>({routine, waits, ivars, nelems, status, cmp, values, step}, nelems, indices); \
  }
#define SHMEMI_NUMBER_FORMS(result, waits, op) \
  SHMEMI_NUMBER_SETS(result, waits, op, , T, &value, 0) \
  SHMEMI_NUMBER_SETS(result, waits, op, _vector, const T *, value, 1) \
  SHMEMI_NUMBER_FORM(result, op, int cmp, T value) { return shmemi_number##op##_all<Reader>(routine, ivars, 1, nullptr, cmp, value); }

SHMEMI_NUMBER_FORMS(void, true, _wait_until)
SHMEMI_NUMBER_FORMS(int, false, _test)
// clang-format on

#endif
