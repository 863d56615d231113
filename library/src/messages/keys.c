#include "messages/keys.h"

#include <stdlib.h>

#include "base/offset_map.h"
#include "messages/requests.h"
#include "messages/transfers.h"

enum { MOST_KEYS = 1 << 16 }; /* further chunks are reached by messages */

typedef struct {
  int pe;
  uint64_t segment_key, chunk;
} name_t;

typedef struct {
  name_t name;
  atomic_size_t replies;
  grant_t *grant; /* until it has been read */
  void *key;      /* NULL if it was refused */
  uint64_t address;
} entry_t;

static offset_map_t entries; /* by the digest of their names */

static uint64_t digest_of(name_t name) {
  return digest_add(digest_add(digest_add(0, name.segment_key), (uint64_t)name.pe), name.chunk);
}

static entry_t *entry_at(name_t name) {
  return (entry_t *)(uintptr_t)offset_map_get(&entries, digest_of(name));
}

static bool is_named(const entry_t *entry, name_t name) {
  return entry->name.pe == name.pe && entry->name.segment_key == name.segment_key &&
         entry->name.chunk == name.chunk;
}

static bool is_awaited(const entry_t *entry) {
  return atomic_load_explicit(&entry->replies, memory_order_acquire);
}

static void free_entry(entry_t *entry) {
  if (entry) free(entry->grant);
  free(entry);
}

static void remove_entry(entry_t *entry) {
  offset_map_remove(&entries, digest_of(entry->name));
  free_entry(entry);
}

static void ask(name_t name) {
  if (entries.count == MOST_KEYS || !offset_map_reserve(&entries, 1)) return;
  entry_t *entry = malloc(sizeof *entry);
  if (entry) *entry = (entry_t){name, 1, malloc(sizeof(grant_t))};
  op_t op = {name.segment_key, name.chunk * CHUNK_BYTES, 0, OP_KEY};
  if (entry && entry->grant &&
      request_reply(name.pe, op, (reply_t){entry->grant, &entry->replies, sizeof(grant_t)}, 0))
    offset_map_set(&entries, digest_of(name), (uintptr_t)entry);
  else
    free_entry(entry);
}

static void read_grant(entry_t *entry) {
  if (entry->grant->answer == GRANT_GIVEN)
    entry->key = node.one_sided->import_key(entry->name.pe, &entry->grant->key);
  entry->address = entry->grant->address;
  free(entry->grant);
  entry->grant = NULL;
}

bool keys_find(place_t place, net_target_t *target) {
  if (node_holds(place.pe)) return false;
  name_t name = {place.pe, place.segment->key, place.offset / CHUNK_BYTES};
  entry_t *entry = entry_at(name);
  if (entry && (!is_named(entry, name) || is_awaited(entry))) return false;
  if (!entry || (entry->grant && entry->grant->answer == GRANT_ASK_AGAIN)) {
    if (entry) remove_entry(entry);
    ask(name);
    return false;
  }
  if (entry->grant) read_grant(entry);
  *target = (net_target_t){place.pe, entry->key, entry->address + place.offset % CHUNK_BYTES};
  return entry->key != NULL;
}

/* Replies have a channel of their own, so the owner's request may overtake its grant. */
bool keys_take(int pe, uint64_t segment_key, size_t offset, void **key) {
  name_t name = {pe, segment_key, offset / CHUNK_BYTES};
  transfers_lock();
  entry_t *entry = entry_at(name);
  if (entry && !is_named(entry, name)) entry = NULL;
  bool is_here = !entry || !is_awaited(entry);
  *key = entry ? entry->key : NULL;
  if (entry && is_here) remove_entry(entry);
  transfers_unlock();
  return is_here;
}

void keys_close(void) {
  for (size_t i = 0; i < entries.capacity; i++) {
    entry_t *entry = (entry_t *)(uintptr_t)entries.entries[i].value;
    if (entry && entry->key && !node.network->is_halted()) node.one_sided->drop_key(entry->key);
    free_entry(entry);
  }
  offset_map_clear(&entries);
}
