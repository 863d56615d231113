// What the cases on growing slabs share. growth_cases.h says what it needs.
#ifndef TESTS_GROWTH_FIXTURE_H
#define TESTS_GROWTH_FIXTURE_H

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "kernel_fixture.h"

constexpr size_t NO_BLOCK = SIZE_MAX;

enum class Call { NONE, MALLOC, REALLOC, FREE };

struct Entry {
  size_t offset, size;
  Call call;  // that a thread is to make next
};

using Blocks = std::vector<Entry>;

inline Blocks wanted(size_t count, size_t size) {
  return Blocks(count, {NO_BLOCK, size, Call::MALLOC});
}

inline size_t bytes_in(const Blocks &blocks) {
  size_t bytes = 0;
  for (Entry block : blocks) bytes += block.offset == NO_BLOCK ? 0 : block.size;
  return bytes;
}

// Returns how many are live. Inlined, its copy draws a false warning from GCC 12.
__attribute__((noinline)) inline size_t check_apart(const Blocks &unsorted) {
  Blocks blocks = unsorted;
  std::sort(blocks.begin(), blocks.end(), [](Entry a, Entry b) { return a.offset < b.offset; });
  size_t live = 0;
  for (Entry block : blocks) live += block.offset != NO_BLOCK;
  for (size_t i = 1; i < live; i++)
    CHECK_LE(blocks[i - 1].offset + blocks[i - 1].size, blocks[i].offset);
  return live;
}

SHMEMI_INLINE void make_call(shmemx_slab_t slab, Entry *block) {
  void *address = shmemx_slab_at(slab, block->offset);
  if (block->call == Call::MALLOC) address = shmemx_slab_malloc(slab, block->size);
  if (block->call == Call::REALLOC) address = shmemx_slab_realloc(slab, address, block->size);
  if (block->call == Call::FREE) shmemx_slab_free(slab, address);
  block->offset = block->call == Call::FREE ? NO_BLOCK : shmemx_slab_offset(slab, address);
  block->call = Call::NONE;
}

// A heap with one slab, and a symmetric table through which kernels get their orders.
struct Bench {
  static constexpr size_t MOST_BLOCKS = 2048;

  explicit Bench(shmemx_mem_t memory, size_t size = 256 * MIB)
      : heap(make_heap(SHMEM_TEAM_WORLD, memory, size)) {}
  Bench(const Bench &) = delete;
  ~Bench() { shmemx_heap_destroy(heap); }

  void create_growing(size_t limit = 0) {
    CHECK_EQ(shmemx_slab_create_growing(heap, nullptr, 0, limit, &slab), 0);
  }

  size_t stat(shmemx_stat_t what) const { return shmemx_slab_stat(slab, what); }

  void upload(const Blocks &blocks) const {
    CHECK_LE(blocks.size(), MOST_BLOCKS);
    shmem_putmem(table, blocks.data(), blocks.size() * sizeof(Entry), me);
    shmem_quiet();
  }

  // Not collective.
  Blocks run(const Blocks &blocks) const {
    shmemx_slab_t own = slab;
    Entry *orders = table;
    size_t count = blocks.size();
    upload(blocks);
    launch(
        2, THREADS, KERNEL {
          for (size_t i = block * threads() + thread(); i < count; i += 2 * threads())
            make_call(own, &orders[i]);
        });
    return fetch(table, count);
  }

  void free_all(const Blocks &blocks) const {
    Blocks orders(blocks.size());
    for (size_t i = 0; i < blocks.size(); i++) orders[i] = {blocks[i].offset, 0, Call::FREE};
    run(orders);
  }

  Heap notes;
  Entry *table = notes.zeros<Entry>(MOST_BLOCKS);
  shmemx_heap_t heap;
  shmemx_slab_t slab = {};
};

// Gathers this process's standard error. No check belongs between its start and its end, since a
// failure's message would be lost.
class Printed {
 public:
  Printed() { dup2(file_, STDERR_FILENO); }
  Printed(const Printed &) = delete;

  // A kernel leaves its line to a thread of the library.
  void await_line() const {
    for (int naps = 0; naps < 60000 && lseek(file_, 0, SEEK_CUR) == 0; naps++) usleep(1000);
  }

  void end_with_one_line(const char *words) const {
    std::string text(4096, '\0');
    text.resize(std::max<ssize_t>(pread(file_, text.data(), text.size(), 0), 0));
    dup2(saved_, STDERR_FILENO);
    close(saved_);
    close(file_);
    fputs(text.c_str(), stderr);
    CHECK_EQ(std::count(text.begin(), text.end(), '\n'), 1);
    CHECK(text.find(words) != std::string::npos);
  }

 private:
  int saved_ = dup(STDERR_FILENO);
  int file_ = memfd_create("printed", MFD_CLOEXEC);
};

// Twice asks for more than the slab can get, and frees it. Returns the smaller gain in bytes.
inline size_t exhaust(const Bench &bench, size_t count, size_t size, const char *words) {
  Printed printed;
  Blocks first = bench.run(wanted(count, size));
  printed.await_line();
  bench.free_all(first);
  Blocks second = bench.run(wanted(count, size));
  bench.free_all(second);
  printed.end_with_one_line(words);
  CHECK_LT(check_apart(first), count);
  CHECK_LT(check_apart(second), count);
  CHECK_EQ(bench.stat(SHMEMX_STAT_BLOCKS), 0U);
  return std::min(bytes_in(first), bytes_in(second));
}

#endif
