/* Checks for the cases that run inside a job. A failure names its line and PE, and ends the job. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#ifdef __cplusplus
#include <type_traits>
extern "C" {
#endif

typedef struct {
  char text[80];
} value_text_t;

value_text_t signed_text(long long value);
value_text_t unsigned_text(unsigned long long value);
value_text_t real_text(long double value);
value_text_t complex_text(double _Complex value);
value_text_t pointer_text(const volatile void *value);

__attribute__((noreturn)) void harness_fail(const char *file, int line, const char *condition);
__attribute__((noreturn)) void harness_fail_comparison(const char *file, int line,
                                                       const char *condition, value_text_t a,
                                                       value_text_t b);

#ifdef __cplusplus
}

template <typename Value>
value_text_t value_text(Value value) {
  if constexpr (std::is_pointer_v<Value>)
    return pointer_text((const volatile void *)value);
  else if constexpr (std::is_floating_point_v<Value>)
    return real_text(value);
  else if constexpr (std::is_unsigned_v<Value>)
    return unsigned_text(value);
  else
    return signed_text(value);
}

#define COMMON_TYPE(a, b) std::decay_t<decltype(true ? (a) : (b))>
#else
/* clang-format off */
#define value_text(value) _Generic((value), \
  int: signed_text, long: signed_text, long long: signed_text, \
  unsigned: unsigned_text, unsigned long: unsigned_text, unsigned long long: unsigned_text, \
  float: real_text, double: real_text, long double: real_text, \
  float _Complex: complex_text, double _Complex: complex_text, \
  default: pointer_text)(value)
/* clang-format on */

#define COMMON_TYPE(a, b) __typeof__(1 ? (a) : (b))
#endif

/* Each operand is evaluated once, and converted as the plain comparison would convert it. */
/* NOLINTBEGIN(bugprone-signed-char-misuse) */
#define CHECK_COMPARISON(a, relation, b, condition)                               \
  do {                                                                            \
    COMMON_TYPE(a, b) check_a = (a);                                              \
    __typeof__(check_a) check_b = (b);                                            \
    if (!(check_a relation check_b))                                              \
      harness_fail_comparison(__FILE__, __LINE__, condition, value_text(check_a), \
                              value_text(check_b));                               \
  } while (0)
/* NOLINTEND(bugprone-signed-char-misuse) */

#define CHECK(...) ((__VA_ARGS__) ? (void)0 : harness_fail(__FILE__, __LINE__, #__VA_ARGS__))

/* These print both values too. They take integers, floating-point numbers and pointers. */
#define CHECK_EQ(a, b) CHECK_COMPARISON(a, ==, b, #a " == " #b)
#define CHECK_NE(a, b) CHECK_COMPARISON(a, !=, b, #a " != " #b)
#define CHECK_LT(a, b) CHECK_COMPARISON(a, <, b, #a " < " #b)
#define CHECK_LE(a, b) CHECK_COMPARISON(a, <=, b, #a " <= " #b)
#define CHECK_GT(a, b) CHECK_COMPARISON(a, >, b, #a " > " #b)
#define CHECK_GE(a, b) CHECK_COMPARISON(a, >=, b, #a " >= " #b)

#endif
