#include "collectives/buffer.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/system/os.h"
#include "bootstrap/placement.h"
#include "copy/parallel_copy.h"
#include "gpu/offload.h"
#include "process/ending.h"

/* A kernel's call must not enter the program's CUDA context, not even to ask what memory this is.
 */
static reach_t reach_of(const caller_t *caller, const segment_t *segment, const void *address,
                        size_t size) {
  if (caller->copy && (!segment || segment->memory == SHMEMX_MEM_MANAGED)) return REACH_KERNEL;
  if (gpu_holds(address))
    return caller->copy && !copy_server_copier() ? REACH_KERNEL
           : segment                             ? REACH_DEVICE_HEAP
                                                 : REACH_DEVICE;
  return route_is_lendable(address, size) ? REACH_NETWORK : REACH_CPU;
}

buffer_t buffer_of(const caller_t *caller, const void *address, size_t size, access_t access) {
  if (!size) return own_buffer(address);
  const segment_t *segment = segment_find(address);
  if (segment || !address || size > PTRDIFF_MAX)
    rma_locate(caller->routine, address, size, node.pe, access);
  return (buffer_t){(char *)address, reach_of(caller, segment, address, size), caller};
}

buffer_t buffer_on(buffer_t buffer, int pe) {
  const segment_t *segment = buffer.reach <= REACH_DEVICE_HEAP ? segment_find(buffer.bytes) : NULL;
  place_t place;
  bool is_mapped =
      segment && segment->peers && route_find(buffer.bytes, 1, pe, ACCESS_NONE, &place);
  return (buffer_t){is_mapped ? place.address : NULL,
                    buffer.reach == REACH_NETWORK ? REACH_CPU : buffer.reach, buffer.caller};
}

static bool is_for_cpu(buffer_t buffer) { return buffer.reach <= REACH_CPU; }

/* The CPU reaches exactly one of the two. */
static void copy_across(buffer_t dest, buffer_t source, strides_t strides) {
  bool writes = is_for_cpu(source);
  buffer_t far = writes ? dest : source;
  if (far.reach == REACH_KERNEL) {
    far.caller->copy(far.caller, writes, dest.bytes, source.bytes, strides);
    return;
  }
  for (ptrdiff_t i = 0; i < (ptrdiff_t)strides.count; i++)
    job_require(far.caller->routine, (writes ? copy_put : copy_get)(
                                         far.reach == REACH_DEVICE_HEAP ? COPY_HEAP : COPY_PROGRAM,
                                         dest.bytes + i * strides.dest_stride,
                                         source.bytes + i * strides.source_stride, strides.size));
}

void buffer_copy(buffer_t dest, buffer_t source, size_t size) {
  enum { STEP = 512 << 10 };
  if (!size || dest.bytes == source.bytes) return;
  if (is_for_cpu(dest) && is_for_cpu(source)) {
    memcpy(dest.bytes, source.bytes, size);
  } else if (is_for_cpu(dest) || is_for_cpu(source)) {
    copy_across(dest, source, (strides_t){0, 0, size, 1});
  } else {
    ROOM(room, dest.caller, shmemi_min(size, STEP));
    for (size_t done = 0; done < size; done += STEP) {
      strides_t part = {0, 0, shmemi_min(STEP, size - done), 1};
      copy_across(own_buffer(room), buffer_at(source, done), part);
      copy_across(buffer_at(dest, done), own_buffer(room), part);
    }
  }
}

static atomic_bool has_copy_threads;

bool buffer_copy_aside(buffer_t dest, buffer_t source, size_t size) {
  enum { LEAST_ASIDE = 1 << 20 };
  if (size >= LEAST_ASIDE && placement.cores > 1 && dest.bytes != source.bytes &&
      is_for_cpu(dest) && is_for_cpu(source)) {
    if (!atomic_exchange(&has_copy_threads, true)) parallel_copy_retain();
    if (parallel_copy_begin(dest.bytes, source.bytes, size)) return true;
  }
  buffer_copy(dest, source, size);
  return false;
}

void buffer_copy_strided(buffer_t dest, buffer_t source, strides_t strides) {
  if (!is_for_cpu(dest) || !is_for_cpu(source)) {
    copy_across(dest, source, strides);
    return;
  }
  for (ptrdiff_t i = 0; i < (ptrdiff_t)strides.count; i++)
    copy_once(dest.bytes + i * strides.dest_stride, source.bytes + i * strides.source_stride,
              strides.size);
}

void buffer_complete(buffer_t buffer) {
  if (buffer.reach == REACH_DEVICE_HEAP || buffer.reach == REACH_DEVICE)
    job_require(buffer.caller->routine, copy_drain());
}

const char *buffer_view(buffer_t buffer, size_t size, char *room) {
  if (is_for_cpu(buffer)) return buffer.bytes;
  buffer_copy(own_buffer(room), buffer, size);
  return room;
}

/* What a kernel reads beyond the size lies in the same 16 bytes of the heap. */
bool buffer_sum_on_gpu(char *total, buffer_t source, size_t size, members_t members,
                       shmemi_reducer_t reducer) {
  enum { UNIT = 16 };
  shmemi_reduction_t share = {total,   source.bytes,     shmemi_round_up(size, UNIT),
                              members, SHMEMI_AS_TOTALS, reducer};
  if (source.reach != REACH_DEVICE_HEAP || reducer.number >= SHMEMI_LONG_DOUBLE ||
      (uintptr_t)source.bytes % UNIT)
    return false;
  if (!source.caller->sum) return offload_totals(share);
  source.caller->sum(source.caller, share);
  return true;
}

/* Rooms are kept by size, a power of two: fresh pages would cost more than the data's way through
 * them, and an RDMA device would have to register them again. Larger ones are not kept. */
enum { LEAST_CLASS = 8, LAST_CLASS = 23 };

typedef struct room {
  alignas(64) struct room *next;
  struct room **home; /* NULL if it is not kept */
} room_t;

typedef struct shelf {
  struct shelf *next;
  room_t *vacant[LAST_CLASS + 1];
} shelf_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static shelf_t *idle_shelves;

void shelf_borrow(caller_t *caller) {
  pthread_mutex_lock(&lock);
  caller->shelf = idle_shelves;
  if (idle_shelves) idle_shelves = idle_shelves->next;
  pthread_mutex_unlock(&lock);
  if (!caller->shelf) caller->shelf = os_calloc(1, sizeof(shelf_t));
  job_require(caller->routine, !caller->shelf);
}

void shelf_return(caller_t *caller) {
  pthread_mutex_lock(&lock);
  caller->shelf->next = idle_shelves;
  idle_shelves = caller->shelf;
  pthread_mutex_unlock(&lock);
}

void *room_take(const caller_t *caller, size_t size) {
  int size_class = size <= 1 << LEAST_CLASS ? LEAST_CLASS : 64 - __builtin_clzll(size - 1);
  room_t **home = size_class <= LAST_CLASS ? &caller->shelf->vacant[size_class] : NULL;
  room_t *room = home ? *home : NULL;
  if (room) {
    *home = room->next;
    return room + 1;
  }
  if (home) size = (size_t)1 << size_class;
  if (size > PTRDIFF_MAX || posix_memalign((void **)&room, alignof(room_t), sizeof *room + size))
    job_fail(caller->routine, "there is no memory for a copy of %s", SIZE_TEXT(size));
  room->home = home;
  return room + 1;
}

void room_give_back(void *bytes) {
  room_t *room = bytes ? (room_t *)bytes - 1 : NULL;
  if (room && room->home) {
    room->next = *room->home;
    *room->home = room;
  } else if (room) {
    free(room);
  }
}

void buffers_close(void) {
  if (atomic_exchange(&has_copy_threads, false)) parallel_copy_release();
  for (shelf_t *shelf; (shelf = idle_shelves); free(shelf)) {
    idle_shelves = shelf->next;
    for (room_t **home = shelf->vacant; home <= shelf->vacant + LAST_CLASS; home++)
      for (room_t *room; (room = *home); free(room)) *home = room->next;
  }
}
