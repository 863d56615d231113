/* The pages may hold other variables too, to which other PEs write through the file meanwhile. So
 * each keeps a copy of its first state, and only the bytes that differ from it are written back. */
#include "process/fork_stack.h"

#include <errno.h>
#include <slabshmem/arch/portable.h>
#include <sys/mman.h>

#include "base/system/os.h"
#include "process/other_threads.h"
#include "process/static_file.h"
#include "process/static_stack.h"

enum {
  STACK_BELOW = 32 << 10, /* for fork itself, and for a signal's frame */
  RECORD_BYTES = 4096,    /* more than glibc's struct pthread, or the frames from here to fork's */
  PLACES = 4
};

typedef struct {
  char *places[PLACES]; /* the stack pointer first */
  mapping_list_t detached;
} request_t;

static void detach(mapping_t *mapping) {
  if (!static_file_backs(mapping) || !(mapping->protection & PROT_READ)) return;
  char *copy = static_file_copy(mapping);
  char *first_state = mapping_create(mapping->size);
  for (size_t i = 0; copy && first_state && i < mapping->size; i++) first_state[i] = copy[i];
  if (copy && first_state && !mapping_replace_by_copy(mapping, copy)) {
    mapping->copy = first_state;
    return;
  }
  mapping_destroy(copy, mapping->size);
  mapping_destroy(first_state, mapping->size);
}

/* A page that an earlier place has detached is no longer in the file, and is passed over. */
static int detach_places(void *context) {
  request_t *request = context;
  mapping_list_t list = {0};
  uintptr_t page = os_page_size();
  for (int i = 0; i < PLACES; i++) {
    uintptr_t place = (uintptr_t)request->places[i];
    size_t done = list.count;
    size_t kept = list.count;
    mappings_list(&list, (char *)((place - (i ? RECORD_BYTES : STACK_BELOW)) & ~(page - 1)),
                  (char *)shmemi_round_up(place + RECORD_BYTES, page));
    for (; done < list.count; done++) {
      detach(&list.items[done]);
      if (list.items[done].copy) list.items[kept++] = list.items[done];
    }
    list.count = kept;
  }
  request->detached = list;
  return 0;
}

static int reattach_all(void *context) {
  const mapping_list_t *list = context;
  for (size_t i = 0; i < list->count; i++) {
    const mapping_t *mapping = &list->items[i];
    volatile char *shared = static_file.contents + static_file_offset(mapping->base);
    for (size_t at = 0; at < mapping->size; at++)
      if (mapping->base[at] != mapping->copy[at]) shared[at] = mapping->base[at];
    mapping_replace_by_alias(mapping, (char *)shared);
  }
  return 0;
}

/* A fork cannot be refused, so the work is done even if some thread does not pause. */
static void run_paused(int (*work)(void *context), void *context) {
  other_threads_pause();
  static_stack_avoid(work, context);
  other_threads_resume();
}

void fork_stack_detach(mapping_list_t *detached, void *records) {
  request_t request = {
      {__builtin_frame_address(0), (char *)pthread_self(), (char *)&errno, records}};
  if (executable_holds(request.places[0]) || executable_holds(request.places[1]))
    run_paused(detach_places, &request);
  *detached = request.detached;
}

void fork_stack_reattach(mapping_list_t *detached) {
  if (detached->count) run_paused(reattach_all, detached);
  fork_stack_forget(detached);
}

void fork_stack_forget(mapping_list_t *detached) {
  for (size_t i = 0; i < detached->count; i++)
    mapping_destroy(detached->items[i].copy, detached->items[i].size);
  mappings_free(detached);
}
