/* Tells AddressSanitizer which bytes are out of bounds, in a program that was built with it. */
#ifndef BASE_SANITIZER_H
#define BASE_SANITIZER_H

#include <stdbool.h>
#include <stddef.h>

__attribute__((weak)) void __asan_poison_memory_region(const volatile void *address, size_t size);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *address, size_t size);

static inline bool sanitizer_is_present(void) { return __asan_poison_memory_region != NULL; }

#endif
