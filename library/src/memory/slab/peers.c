#include "memory/slab/peers.h"

#include <unistd.h>

#include "base/array.h"
#include "base/log.h"
#include "gpu/own_gpu.h"

enum { ASKED = -1 }; /* any other reply is a status */

/* One of this PE's mappings. Each region also has an entry of size 0. */
typedef struct {
  const region_t *region;
  char *address;
  size_t size;
} mapping_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static mapping_t *mappings;
static size_t count, capacity;

/* A PE has one request under way. */
static pthread_mutex_t request_lock = PTHREAD_MUTEX_INITIALIZER;

/* Above the tags of teams. */
static uint64_t fd_tag(int sender) { return shmemi_bit(62) | (uint64_t)sender; }

static unsigned node_rank(int pe) {
  return (unsigned)members_rank(node.members, pe) % MOST_PES_ON_NODE;
}

static _Atomic int8_t *reply_of(int pe, int asker) {
  return &node.control->pes[node_rank(asker)].mapping.replies[node_rank(pe)];
}

static int make_room(void) {
  return array_reserve(&mappings, &capacity, count + 1, sizeof *mappings)
             ? SHMEMX_SUCCESS
             : fail_because(SHMEMX_ERR_NO_MEMORY, "no memory for the library's own records");
}

int peers_join(region_t *region) {
  pthread_mutex_lock(&lock);
  int status = make_room();
  if (!status) mappings[count++] = (mapping_t){region};
  pthread_mutex_unlock(&lock);
  return status;
}

/* NULL means all of the region's. */
static void drop(const region_t *region, const char *address) {
  for (size_t i = count; i--;) {
    if (mappings[i].region != region || (address && mappings[i].address != address)) continue;
    if (mappings[i].size) gpu_unmap(&own_gpu, mappings[i].address, mappings[i].size);
    mappings[i] = mappings[--count];
  }
}

void peers_leave(const region_t *region) {
  pthread_mutex_lock(&lock);
  drop(region, NULL);
  pthread_mutex_unlock(&lock);
}

static const region_t *region_with_key(uint64_t key) {
  for (size_t i = 0; i < count; i++)
    if (mappings[i].region->segment.key == key) return mappings[i].region;
  return NULL;
}

/* A copy that this PE's GPU does not reach is left to messages. */
static int serve(int asker) {
  const mapping_request_t *request = &node_pe_control(asker)->mapping;
  const region_t *region = region_with_key(request->key);
  char *copy = region ? region->segment.peers[asker] : NULL;
  if (!request->has_file) {
    if (copy) drop(region, copy + request->offset);
    return SHMEMX_SUCCESS;
  }
  int file = fd_receive(NULL, fd_tag(asker));
  int status = file < 0 ? SHMEMX_ERR_SYSTEM : make_room();
  if (!status && copy)
    status = gpu_map_file(&own_gpu, region->grain, copy + request->offset, request->size, file);
  if (!status && copy)
    mappings[count++] = (mapping_t){region, copy + request->offset, request->size};
  if (file >= 0) close(file);
  return status;
}

bool peers_serve(void) {
  bool has_served = false;
  pthread_mutex_lock(&lock);
  for (int rank = 0; count && rank < node.members.size; rank++) {
    int asker = members_pe(node.members, rank);
    if (atomic_load_explicit(reply_of(node.pe, asker), memory_order_acquire) != ASKED) continue;
    atomic_store_explicit(reply_of(node.pe, asker), (int8_t)serve(asker), memory_order_release);
    has_served = true;
  }
  pthread_mutex_unlock(&lock);
  return has_served;
}

/* It serves meanwhile, since that PE may be waiting for this one too. A PE that has left the job
 * needs no mapping. */
static int await_reply(int pe) {
  int reply;
  wait_set_routine("a slab's growth");
  for (waiter_t waiter = {&node.progress, .is_local = true, WAITS_FOR_PE(pe)};
       (reply = atomic_load_explicit(reply_of(pe, node.pe), memory_order_acquire)) == ASKED;) {
    if (atomic_load_explicit(&node_pe_control(pe)->has_left, memory_order_acquire))
      return SHMEMX_SUCCESS;
    if (!peers_serve()) wait_idle(&waiter);
  }
  return reply ? fail_because(reply, "PE %d could not map the memory (%s); see its ulimit -n", pe,
                              shmemx_strerror(reply))
               : SHMEMX_SUCCESS;
}

static int ask(const region_t *region, shmemx_span_t piece, int file) {
  members_t near = region->team->near;
  mapping_request_t *request = &node_pe_control(node.pe)->mapping;
  int status = SHMEMX_SUCCESS;
  pthread_mutex_lock(&request_lock);
  request->key = region->segment.key;
  request->offset = piece.offset;
  request->size = piece.size;
  request->has_file = file >= 0;
  for (int rank = 0; rank < near.size; rank++) {
    int pe = members_pe(near, rank);
    if (pe == node.pe) continue;
    if (file >= 0) fd_send(&node.addresses[node_rank(pe)], fd_tag(node.pe), file);
    atomic_store_explicit(reply_of(pe, node.pe), ASKED, memory_order_release);
  }
  for (int rank = 0; rank < near.size; rank++) {
    int reply = await_reply(members_pe(near, rank));
    if (reply) status = reply;
  }
  pthread_mutex_unlock(&request_lock);
  return status;
}

int peers_map(const region_t *region, shmemx_span_t piece, int file) {
  int status = ask(region, piece, file);
  if (status) peers_unmap(region, piece);
  return status;
}

void peers_unmap(const region_t *region, shmemx_span_t piece) { ask(region, piece, -1); }
