/* A hash map from offsets to numbers other than 0. An empty one is all zeros. */
#ifndef BASE_OFFSET_MAP_H
#define BASE_OFFSET_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t key;
  uint64_t value; /* 0 in a vacant entry */
} offset_entry_t;

typedef struct {
  offset_entry_t *entries;
  size_t capacity; /* 0 or a power of two */
  size_t count;
} offset_map_t;

/* Makes room for more new keys, so that setting them cannot fail. */
bool offset_map_reserve(offset_map_t *map, size_t more);
void offset_map_set(offset_map_t *map, uint64_t key, uint64_t value);
/* These return the key's value, or 0. */
uint64_t offset_map_get(const offset_map_t *map, uint64_t key);
uint64_t offset_map_remove(offset_map_t *map, uint64_t key);
void offset_map_clear(offset_map_t *map);

#endif
