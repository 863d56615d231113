/* Talks to AddressSanitizer and to Valgrind's memcheck. The library needs neither to be built or to
 * run: the first is reached through weak symbols, and the second through its client requests. */
#ifndef BASE_SANITIZER_H
#define BASE_SANITIZER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

__attribute__((weak)) void __asan_poison_memory_region(const volatile void *address, size_t size);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *address, size_t size);
__attribute__((weak)) void *__asan_region_is_poisoned(void *address, size_t size);
__attribute__((weak)) void __asan_report_error(void *pc, void *bp, void *sp, void *address,
                                               int is_write, size_t size);

static inline bool asan_is_present(void) { return __asan_poison_memory_region != NULL; }

/* The numbers are part of Valgrind's ABI, as <valgrind/valgrind.h> and memcheck.h give it. */
typedef enum {
  VALGRIND_IS_RUNNING = 0x1001,
  MEMCHECK_ALLOCATE = 0x1301, /* address, size, red zone, whether it is defined */
  MEMCHECK_FREE = 0x1302,     /* address, red zone */
  MEMCHECK_RESIZE = 0x130b,   /* address, old size, new size, red zone */
  MEMCHECK_MUTE = 0x1801,     /* 1 or -1 */
  MEMCHECK_MAKE_NO_ACCESS = 0x4d430000,
  MEMCHECK_MAKE_DEFINED = 0x4d430002,
  MEMCHECK_MAKE_DEFINED_IF_ADDRESSABLE = 0x4d43000b
} memcheck_request_t;

/* Valgrind recognizes these instructions, which on a real CPU change nothing and give 0. */
static inline uintptr_t memcheck_request(memcheck_request_t request, uintptr_t first,
                                         uintptr_t second, uintptr_t third, uintptr_t fourth) {
  const uintptr_t words[6] = {request, first, second, third, fourth};
#if defined(__x86_64__)
  uintptr_t result = 0;
  __asm__ volatile(
      "rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi\n"
      "xchgq %%rbx, %%rbx"
      : "+d"(result)
      : "a"(words)
      : "cc", "memory");
  return result;
#elif defined(__aarch64__)
  register uintptr_t result __asm__("x3") = 0;
  register const uintptr_t *arguments __asm__("x4") = words;
  __asm__ volatile(
      "ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61\n"
      "orr x10, x10, x10"
      : "+r"(result)
      : "r"(arguments)
      : "cc", "memory");
  return result;
#else
  (void)words;
  return 0;
#endif
}

/* Makes one of the MEMCHECK_MAKE_* requests. Returns whether memcheck has taken it. */
static inline bool memcheck_mark(memcheck_request_t request, const void *address, size_t size) {
  return memcheck_request(request, (uintptr_t)address, size, 0, 0) != 0;
}

static inline bool valgrind_is_present(void) {
  return memcheck_request(VALGRIND_IS_RUNNING, 0, 0, 0, 0) != 0;
}

/* Valgrind's other tools, such as its profilers, do not answer. */
static inline bool memcheck_is_present(void) {
  return memcheck_mark(MEMCHECK_MAKE_DEFINED, NULL, 0);
}

/* Around this thread's own accesses outside blocks. */
static inline void memcheck_mute(bool is_muted) {
  memcheck_request(MEMCHECK_MUTE, is_muted ? 1 : (uintptr_t)-1, 0, 0, 0);
}

/* For bytes that pass between PEs. Memcheck would report undefined ones that are only being sent,
 * and does not see another process or a network card write. */
static inline void memcheck_note_transfer(const void *address, size_t size) {
  memcheck_mark(MEMCHECK_MAKE_DEFINED_IF_ADDRESSABLE, address, size);
}

#endif
