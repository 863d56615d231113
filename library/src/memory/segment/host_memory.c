#include "memory/segment/host_memory.h"

#include <slabshmem/arch/portable.h>
#include <stdatomic.h>

#include "base/system/os.h"
#include "bootstrap/node.h"

size_t host_memory_limit(void) {
  static atomic_size_t cached;
  size_t limit = atomic_load_explicit(&cached, memory_order_relaxed);
  if (limit) return limit;
  limit = os_memory_limit();
  atomic_store_explicit(&cached, limit, memory_order_relaxed);
  return limit;
}

size_t host_memory_share(void) {
  enum { FOR_THE_PROCESS = 16 << 20 };
  size_t share = host_memory_limit() / (size_t)node.on_machine;
  return share - shmemi_min(share / 2, FOR_THE_PROCESS);
}

/* The margin for each PE is about what it can touch between two checks. */
bool host_memory_is_short(void) {
  enum { MARGIN = 32 << 20 };
  return os_memory_available() < host_memory_limit() / 8 + (size_t)node.on_machine * MARGIN;
}
