/* The checks themselves, as C and as C++: what holds passes, and what fails prints its values. */
#include "harness.h"

CASE(comparisons_convert_as_the_language_does_and_evaluate_once) {
  int calls = 0;
  char text[2];
  CHECK_EQ(calls++, 0);
  CHECK_NE(0, calls++);
  CHECK(calls == 2);
  CHECK_LT(calls, 2.5);
  CHECK_LE(sizeof text, 2);
  CHECK_GT(SIZE_MAX, 0);
  CHECK_GE(text + 1, text);
  CHECK_NE(text, NULL);
}

SCENARIO(integers) {
  harness_start();
  CHECK_GT(me - 7, npes);
}

SCENARIO(sizes) {
  harness_start();
  CHECK_LT(SIZE_MAX, KIB);
}

SCENARIO(reals) {
  harness_start();
  CHECK_EQ(me + 0.5, 0);
}

SCENARIO(pointers) {
  harness_start();
  CHECK_EQ((char *)0x10, (void *)0x20);
}
