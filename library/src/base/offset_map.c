#include "base/offset_map.h"

#include <stdlib.h>

static size_t first_slot(const offset_map_t *map, uint64_t key) {
  return (size_t)((key ^ key >> 29) * 0x9e3779b97f4a7c15U >> (64 - __builtin_ctzll(map->capacity)));
}

/* The entry that holds key, or the vacant one where it would go. */
static offset_entry_t *probe(const offset_map_t *map, uint64_t key) {
  size_t at = first_slot(map, key);
  while (map->entries[at].value && map->entries[at].key != key) at = (at + 1) & (map->capacity - 1);
  return &map->entries[at];
}

bool offset_map_reserve(offset_map_t *map, size_t more) {
  enum { SPARSENESS = 3 }; /* short probes matter more than the memory */
  if ((map->count + more) * SPARSENESS <= map->capacity) return true;

  offset_map_t grown = {.capacity = 64, .count = map->count};
  while (grown.capacity < (map->count + more) * SPARSENESS) grown.capacity *= 2;
  grown.entries = calloc(grown.capacity, sizeof *grown.entries);
  if (!grown.entries) return false;
  for (size_t i = 0; i < map->capacity; i++)
    if (map->entries[i].value) *probe(&grown, map->entries[i].key) = map->entries[i];
  free(map->entries);
  *map = grown;
  return true;
}

void offset_map_set(offset_map_t *map, uint64_t key, uint64_t value) {
  offset_entry_t *entry = probe(map, key);
  map->count += !entry->value;
  *entry = (offset_entry_t){key, value};
}

uint64_t offset_map_get(const offset_map_t *map, uint64_t key) {
  return map->count ? probe(map, key)->value : 0;
}

uint64_t offset_map_remove(offset_map_t *map, uint64_t key) {
  if (!map->count) return 0;
  size_t mask = map->capacity - 1;
  size_t gap = (size_t)(probe(map, key) - map->entries);
  uint64_t value = map->entries[gap].value;
  if (!value) return 0;

  /* Later entries whose probes passed over the gap move back into it. */
  for (size_t at = (gap + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
    if (((at - first_slot(map, map->entries[at].key)) & mask) >= ((at - gap) & mask)) {
      map->entries[gap] = map->entries[at];
      gap = at;
    }
  }
  map->entries[gap].value = 0;
  map->count--;
  return value;
}

void offset_map_clear(offset_map_t *map) {
  free(map->entries);
  *map = (offset_map_t){0};
}
