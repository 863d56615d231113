/* Copies that several threads share. They move 16 bytes at a time at any alignment. */
#ifndef SHMEMI_COMM_COPY_H
#define SHMEMI_COMM_COPY_H

#include "../arch/words.h"
#include "scope.h"

typedef struct __attribute__((aligned(16), may_alias)) {
  uint64_t low, high;
} shmemi_unit_t;

/* How many loads of a unit a thread has under way at once. */
enum { SHMEMI_DEPTH = 4 };

#ifdef SHMEMI_ON_CPU
#define SHMEMI_UNROLL
#else
#define SHMEMI_UNROLL _Pragma("unroll")
#endif

/* Foreign data is written by other PEs, so it must not come from a compute unit's own cache. Call
 * the first of these before loading such data with the second. */
SHMEMI_ALWAYS_INLINE void shmemi_expect_foreign_data(void) {
#ifdef SHMEMI_ON_HIP
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "");
#endif
}

SHMEMI_ALWAYS_INLINE shmemi_unit_t shmemi_unit_load(const shmemi_unit_t *unit, bool is_foreign) {
  (void)is_foreign;
#ifdef SHMEMI_ON_CUDA
  if (is_foreign) {
    ulonglong2 words = __ldcg((const ulonglong2 *)unit);
    return shmemi_unit_t{words.x, words.y};
  }
#endif
  return *unit;
}

/* The widest word, up to 8 bytes, that divides all the numbers whose bits are given. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_common_width(size_t bits) {
  uint32_t low = (uint32_t)bits | 8;
  return low & (0 - low);
}

SHMEMI_ALWAYS_INLINE void shmemi_move_word(char *dest, const char *source, uint32_t width) {
  shmemi_word_store_relaxed(dest, shmemi_word_load_relaxed(source, width), width);
}

/* The 16 bytes that start `shift` bytes into two successive units. */
SHMEMI_ALWAYS_INLINE shmemi_unit_t shmemi_unit_shifted(shmemi_unit_t first, shmemi_unit_t second,
                                                       uint32_t shift) {
  uint64_t low = shift < 8 ? first.low : first.high;
  uint64_t middle = shift < 8 ? first.high : second.low;
  uint64_t high = shift < 8 ? second.low : second.high;
  uint32_t bits = shift % 8 * 8;
  shmemi_unit_t unit = {low >> bits | middle << 1 << (63 - bits),
                        middle >> bits | high << 1 << (63 - bits)};
  return unit;
}

/* A put's source is near, so it has one load less under way. That leaves it 32 registers, with
 * which a kernel still fills the GPU. With a shift, each unit of dest is cut from two of source. */
SHMEMI_ALWAYS_INLINE void shmemi_move_units(shmemi_workers_t workers, shmemi_unit_t *dest,
                                            const shmemi_unit_t *source, size_t count,
                                            bool is_shifted, uint32_t shift, bool is_foreign) {
  const uint32_t depth = (is_foreign ? SHMEMI_DEPTH : SHMEMI_DEPTH - 1) / (is_shifted ? 2 : 1);
  SHMEMI_NO_UNROLL
  for (size_t i = workers.rank; i < count; i += depth * workers.count) {
    uint32_t rest = (uint32_t)shmemi_min(count - i, UINT32_MAX);
    shmemi_unit_t loaded[SHMEMI_DEPTH] = {{0, 0}, {0, 0}, {0, 0}, {0, 0}};
    SHMEMI_UNROLL
    for (uint32_t k = 0; k < depth; k++) {
      if (k * workers.count >= rest) continue;
      const shmemi_unit_t *from = source + i + k * workers.count;
      loaded[k] = shmemi_unit_load(from, is_foreign);
      if (is_shifted) loaded[k + SHMEMI_DEPTH / 2] = shmemi_unit_load(from + 1, is_foreign);
    }
    SHMEMI_UNROLL
    for (uint32_t k = 0; k < depth; k++)
      if (k * workers.count < rest)
        dest[i + k * workers.count] =
            is_shifted ? shmemi_unit_shifted(loaded[k], loaded[k + SHMEMI_DEPTH / 2], shift)
                       : loaded[k];
  }
}

/* The body is the aligned units of dest whose loads stay inside source. The head and the tail
 * around it go word by word. An element that is aligned in both buffers is never split. */
SHMEMI_ALWAYS_INLINE void shmemi_move(shmemi_workers_t workers, void *dest, const void *source,
                                      size_t size, bool is_foreign) {
  enum { UNIT = sizeof(shmemi_unit_t) };
  uint32_t shift = (uint32_t)((uintptr_t)source - (uintptr_t)dest) % UNIT;
  uint32_t head = (uint32_t)(0 - (uintptr_t)dest) % UNIT;
  if (head < shift) head += UNIT;
  uint32_t margin = head + (shift ? UNIT - shift : 0);
  size_t units = size > margin ? (size - margin) / UNIT : 0;
  if (is_foreign) shmemi_expect_foreign_data();

  uint32_t width = shmemi_common_width((uintptr_t)dest | (uintptr_t)source | size);
  uint32_t edges = (uint32_t)(size - units * UNIT);
  SHMEMI_NO_UNROLL
  for (uint32_t at = workers.rank * width; at < edges; at += workers.count * width) {
    size_t offset = at < head ? at : at + units * UNIT;
    shmemi_move_word((char *)dest + offset, (const char *)source + offset, width);
  }

  if (!units) return;
  shmemi_unit_t *to = (shmemi_unit_t *)(void *)((char *)dest + head);
  const shmemi_unit_t *from =
      (const shmemi_unit_t *)(const void *)((const char *)source + head - shift);
  if (shift)
    shmemi_move_units(workers, to, from, units, true, shift, is_foreign);
  else
    shmemi_move_units(workers, to, from, units, false, 0, is_foreign);
}

/* One thread's copy to or from the mailbox. It needs fewer registers than shmemi_move. Foreign data
 * is far away, so two of its units are under way at once. */
SHMEMI_ALWAYS_INLINE void shmemi_move_payload(void *dest, const void *source, uint32_t size,
                                              bool is_foreign) {
  const uint32_t step = (is_foreign ? 2 : 1) * (uint32_t)sizeof(shmemi_unit_t);
  size_t skew = (uintptr_t)dest | (uintptr_t)source;
  uint32_t at = 0;
  if (is_foreign) shmemi_expect_foreign_data();
  SHMEMI_NO_UNROLL
  for (; skew % sizeof(shmemi_unit_t) == 0 && at + step <= size; at += step) {
    const shmemi_unit_t *from = (const shmemi_unit_t *)(const void *)((const char *)source + at);
    shmemi_unit_t *to = (shmemi_unit_t *)(void *)((char *)dest + at);
    shmemi_unit_t first = shmemi_unit_load(from, is_foreign);
    if (is_foreign) to[1] = shmemi_unit_load(from + 1, is_foreign);
    to[0] = first;
  }
  uint32_t width = shmemi_common_width(skew | size);
  SHMEMI_NO_UNROLL
  for (; at < size; at += width)
    shmemi_move_word((char *)dest + at, (const char *)source + at, width);
}

#endif
