/* A hash table over all PEs that grows with no collective call. A PE takes each entry from its own
 * slab, and links it into a bucket on whichever PE the key belongs to. */
#include <shmemx_device.h>

enum { BUCKETS = 4096, KEYS_PER_PE = 5000, PE_SHIFT = 40 };

/* A link holds a PE's number plus 1, above an offset in that PE's slab. 0 ends a chain. */
typedef struct {
  uint64_t key, value, next;
} entry_t;

static uint64_t buckets[BUCKETS];
static shmemx_slab_t slab;

static uint64_t *bucket_of(uint64_t key, int *pe) {
  uint64_t hash = key * 0x9e3779b97f4a7c15U >> 32;
  *pe = (int)(hash / BUCKETS % (uint64_t)shmem_n_pes());
  return &buckets[hash % BUCKETS];
}

static void insert(uint64_t key, uint64_t value) {
  int owner;
  uint64_t *bucket = bucket_of(key, &owner);
  entry_t *entry = shmemx_slab_malloc(slab, sizeof *entry);
  if (!entry) shmem_global_exit(1);
  uint64_t link = ((uint64_t)shmem_my_pe() + 1) << PE_SHIFT | shmemx_slab_offset(slab, entry);
  *entry = (entry_t){key, value, 0};
  /* The entry is whole before anyone can find it. */
  for (uint64_t head;
       (head = shmem_uint64_atomic_compare_swap(bucket, entry->next, link, owner)) != entry->next;)
    entry->next = head;
}

static bool find(uint64_t key, uint64_t *value) {
  int owner;
  const uint64_t *bucket = bucket_of(key, &owner);
  for (entry_t entry = {.next = shmem_uint64_atomic_fetch(bucket, owner)}; entry.next;) {
    uint64_t link = entry.next;
    shmem_getmem(&entry, shmemx_slab_at(slab, link % ((uint64_t)1 << PE_SHIFT)), sizeof entry,
                 (int)(link >> PE_SHIFT) - 1);
    *value = entry.value;
    if (entry.key == key) return true;
  }
  return false;
}

int main(void) {
  static int wrong;
  shmem_init();
  uint64_t me = (uint64_t)shmem_my_pe();
  uint64_t npes = (uint64_t)shmem_n_pes();
  if (shmemx_slab_create(SHMEMX_HEAP_DEFAULT, NULL, 4 << 20, &slab)) shmem_global_exit(1);

  for (uint64_t key = me; key < KEYS_PER_PE * npes; key += npes) insert(key, key * key);
  shmem_barrier_all();

  /* Each PE looks up its neighbour's keys, and one that nobody has inserted. */
  uint64_t value;
  for (uint64_t key = (me + 1) % npes; key < KEYS_PER_PE * npes; key += npes)
    wrong += !find(key, &value) || value != key * key;
  wrong += find(KEYS_PER_PE * npes, &value);
  shmem_int_sum_reduce(SHMEM_TEAM_WORLD, &wrong, &wrong, 1);
  if (me == 0)
    printf("%zu entries in %zu KiB on each PE: %s\n", shmemx_slab_stat(slab, SHMEMX_STAT_BLOCKS),
           shmemx_slab_stat(slab, SHMEMX_STAT_USED) >> 10, wrong ? "WRONG" : "all found");
  shmemx_slab_destroy(slab);
  shmem_finalize();
  return wrong != 0;
}
