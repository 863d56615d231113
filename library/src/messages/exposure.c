#include "messages/exposure.h"

#include <pthread.h>
#include <sys/mman.h>

#include "base/array.h"
#include "base/offset_map.h"
#include "memory/segment/host_memory.h"
#include "messages/requests.h"

typedef struct chunk {
  char *base;
  size_t size;
  void *registration; /* NULL if the card cannot have it */
  grant_t grant;
  int *holders; /* the PEs that have the grant */
  size_t holder_count, capacity;
  struct chunk *next;
} chunk_t;

static pthread_mutex_t release_lock = PTHREAD_MUTEX_INITIALIZER; /* held during a release */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;         /* over the two below */
static offset_map_t chunks;                                      /* by base */
static struct { const char *start, *end; } releasing;
static atomic_bool is_open;

/* Private pages may be replaced behind our back, by madvise or after a fork. And a registration
 * brings in the whole chunk, which a sparse heap may not have memory for. */
static bool can_register(const segment_t *segment) {
  return segment->memory == SHMEMX_MEM_DEVICE ? node.one_sided->reaches_gpu()
                                              : segment->is_file && !host_memory_is_short();
}

static chunk_t *add_chunk(const segment_t *segment, char *base, size_t size) {
  chunk_t *chunk = offset_map_reserve(&chunks, 1) ? calloc(1, sizeof *chunk) : NULL;
  if (!chunk) return NULL;
  *chunk = (chunk_t){base, size, .grant.address = (uintptr_t)base};
  if (can_register(segment))
    chunk->registration =
        node.one_sided->expose(base, size, segment->memory == SHMEMX_MEM_DEVICE, &chunk->grant.key);
  chunk->grant.answer = chunk->registration ? GRANT_GIVEN : GRANT_REFUSED;
  /* On old kernels the verbs hide registered pages from children. Shared ones need no hiding. */
  if (chunk->registration && segment->is_file) madvise(base, size, MADV_DOFORK);
  offset_map_set(&chunks, (uintptr_t)base, (uintptr_t)chunk);
  return chunk;
}

static void free_chunk(chunk_t *chunk) {
  if (chunk->registration) node.one_sided->withdraw(chunk->registration, chunk->base, chunk->size);
  free(chunk->holders);
  free(chunk);
}

grant_t exposure_grant(int pe, const op_t *op) {
  const segment_t *segment = segment_with_key(op->key);
  grant_t grant = {node.one_sided ? GRANT_ASK_AGAIN : GRANT_REFUSED};
  if (!segment || op->offset >= segment->size) return grant;
  char *base = segment->base + op->offset;
  size_t size = shmemi_min(CHUNK_BYTES, segment->size - op->offset);
  pthread_mutex_lock(&lock);
  if (is_open && (base >= releasing.end || base + size <= releasing.start)) {
    chunk_t *chunk = (chunk_t *)(uintptr_t)offset_map_get(&chunks, (uintptr_t)base);
    if (!chunk) chunk = add_chunk(segment, base, size);
    if (chunk &&
        array_reserve(&chunk->holders, &chunk->capacity, chunk->holder_count + 1, sizeof pe)) {
      chunk->holders[chunk->holder_count++] = pe;
      grant = chunk->grant;
    }
  }
  pthread_mutex_unlock(&lock);
  return grant;
}

/* Gives the range's chunks as a list. None is granted again until end_release. */
static chunk_t *take_chunks(const segment_t *segment, size_t offset, size_t size) {
  chunk_t *taken = NULL;
  pthread_mutex_lock(&lock);
  releasing.start = segment->base + offset;
  releasing.end = releasing.start + size;
  for (size_t at = offset - offset % CHUNK_BYTES; chunks.count && at < offset + size;
       at += CHUNK_BYTES) {
    chunk_t *chunk =
        (chunk_t *)(uintptr_t)offset_map_remove(&chunks, (uintptr_t)segment->base + at);
    if (!chunk) continue;
    chunk->next = taken;
    taken = chunk;
  }
  pthread_mutex_unlock(&lock);
  return taken;
}

/* A release by a task may cross the job's end, after which no PE replies. */
static void revoke_keys(const segment_t *segment, const chunk_t *taken) {
  static atomic_size_t replies; /* outlives such a wait */
  replies = 0;
  for (const chunk_t *chunk = taken; chunk; chunk = chunk->next) {
    op_t op = {segment->key, (uint64_t)(chunk->base - segment->base), 0, OP_REVOKE};
    replies += chunk->holder_count;
    for (size_t i = 0; i < chunk->holder_count; i++)
      request_reply(chunk->holders[i], op, (reply_t){.awaited = &replies}, REQUEST_WAITS);
  }
  for (waiter_t waiter = {&node.progress, WAITS_FOR("other PEs to give up keys to its memory")};
       replies && is_open;)
    wait_idle(&waiter);
}

static void begin_release(const segment_t *segment, size_t offset, size_t size) {
  pthread_mutex_lock(&release_lock);
  chunk_t *taken = take_chunks(segment, offset, size);
  if (taken) revoke_keys(segment, taken);
  for (chunk_t *next; taken; taken = next) {
    next = taken->next;
    free_chunk(taken);
  }
}

static void end_release(void) {
  pthread_mutex_lock(&lock);
  releasing.start = releasing.end = NULL;
  pthread_mutex_unlock(&lock);
  pthread_mutex_unlock(&release_lock);
}

void exposure_open(void) {
  static const release_listener_t LISTENER = {begin_release, end_release};
  segment_set_release_listener(&LISTENER);
  is_open = true;
}

void exposure_close(void) {
  if (!atomic_exchange(&is_open, false)) return;
  pthread_mutex_lock(&release_lock);
  pthread_mutex_lock(&lock);
  for (size_t i = 0; i < chunks.capacity && !node.network->is_halted(); i++)
    if (chunks.entries[i].value) free_chunk((chunk_t *)(uintptr_t)chunks.entries[i].value);
  offset_map_clear(&chunks);
  pthread_mutex_unlock(&lock);
  pthread_mutex_unlock(&release_lock);
}
