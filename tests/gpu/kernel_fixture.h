// What the kernel cases share. kernel_cases.h says what it needs.
#ifndef TESTS_KERNEL_FIXTURE_H
#define TESTS_KERNEL_FIXTURE_H

#include <shmemx_device.h>

#include <algorithm>
#include <vector>

#include "make_heap.h"

#define KERNEL [=] SHMEMI_ANYWHERE(unsigned block __attribute__((unused)))
#define HOLDS(...) ((__VA_ARGS__) ? (void)0 : shmemi_fault("a test's kernel", #__VA_ARGS__))

constexpr unsigned THREADS = 96;

SHMEMI_INLINE unsigned thread() { return shmemi_shape().thread; }
SHMEMI_INLINE unsigned threads() { return shmemi_shape().threads; }
SHMEMI_INLINE int step_from_me(int step) {
  return (shmemx_dev_my_pe() + shmemx_dev_n_pes() + step) % shmemx_dev_n_pes();
}

struct Heap {
  explicit Heap(shmemx_mem_t memory = MEMORIES[0], shmem_team_t team = SHMEM_TEAM_WORLD)
      : handle(make_heap(team, memory, 64 * MIB)) {}
  Heap(const Heap &) = delete;
  ~Heap() { shmemx_heap_destroy(handle); }

  template <typename T>
  T *zeros(size_t count) const {
    void *items = shmemx_heap_calloc(handle, count, sizeof(T));
    CHECK(items);
    return static_cast<T *>(items);
  }

  shmemx_slab_t slab(const char *strategy, size_t size) const {
    shmemx_slab_t made;
    CHECK(shmemx_slab_create(handle, strategy, size, &made) == 0);
    return made;
  }

  shmemx_heap_t handle;
};

template <typename T>
std::vector<T> fetch(const T *items, size_t count, int pe = me) {
  std::vector<T> copy(count);
  shmem_getmem(copy.data(), items, count * sizeof(T), pe);
  return copy;
}

template <typename T>
void check_same(const std::vector<T> &seen, const std::vector<T> &expected) {
  for (size_t i = 0; i < expected.size(); i++) CHECK_EQ(seen.at(i), expected[i]);
}

#endif
