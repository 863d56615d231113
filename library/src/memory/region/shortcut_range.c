#include "memory/region/shortcut_range.h"

#include "base/config.h"
#include "base/system/os.h"
#include "gpu/own_gpu.h"

static const size_t ALIGNMENT = (size_t)1 << 30; /* the most that a region has */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  void *reserved;
  size_t stride; /* from one PE's copy to the next */
  size_t size;   /* 0 if there is no range */
  bool is_tried, is_fixed;
  const region_t *holder;
} range;

static size_t reserved_size(void) { return range.stride * (size_t)node.members.size; }

/* Checked accesses must all ask the host, and under ulimit -v addresses are too dear. Kernels then
 * use their table. */
static void reserve_once(void) {
  size_t unused;
  size_t total;
  if (range.is_tried) return;
  range.is_tried = true;
  if (config.check || os_address_space_left() != SIZE_MAX ||
      !gpu_has_virtual_memory(&own_gpu, GRAIN_COARSE) || gpu_memory_size(&own_gpu, &unused, &total))
    return;
  range.stride = shmemi_round_up(total, ALIGNMENT) + ALIGNMENT;
  if (!gpu_reserve(&own_gpu, reserved_size(), ALIGNMENT, &range.reserved))
    range.size = range.stride;
}

static char *copy_of(int pe) {
  int rank = members_rank(node.members, pe);
  char *first = (char *)range.reserved + (-(uintptr_t)range.reserved & (ALIGNMENT - 1));
  return rank < 0 ? NULL : first + (size_t)rank * range.stride;
}

bool shortcut_range_take(region_t *region) {
  const members_t near = region->team->near;
  size_t size = region->segment.size;
  if (!region->wants_shortcut || region->link != LINK_FULL || near.size != node.members.size)
    return false;
  pthread_mutex_lock(&lock);
  reserve_once();
  size_t room = range.is_fixed || !range.size ? range.size : range.stride;
  bool takes = !range.holder && size <= room;
  if (takes) {
    size_t offset = (room - size) & ~(region->alignment - 1);
    for (int rank = 0; rank < near.size; rank++)
      *region_peer(region, rank) = copy_of(members_pe(near, rank)) + offset;
    if (!range.is_fixed) range.size = offset + size;
    range.holder = region;
  }
  pthread_mutex_unlock(&lock);
  return takes;
}

bool shortcut_range_give_back(const region_t *region) {
  pthread_mutex_lock(&lock);
  bool has = range.holder == region;
  if (has) range.holder = NULL;
  pthread_mutex_unlock(&lock);
  return has;
}

size_t shortcut_range_offset(const region_t *region) {
  pthread_mutex_lock(&lock);
  size_t offset =
      range.holder == region ? (size_t)(region->segment.base - copy_of(node.pe)) : SIZE_MAX;
  pthread_mutex_unlock(&lock);
  return offset;
}

shmemi_shortcut_t shortcut_range_fix(void) {
  shmemi_shortcut_t shortcut = {0};
  pthread_mutex_lock(&lock);
  reserve_once();
  range.is_fixed = true;
  if (range.size) {
    shortcut = (shmemi_shortcut_t){copy_of(node.pe), range.size - sizeof(uint64_t)};
    for (int i = 0; i < SHMEMI_SHORTCUT_PES; i++)
      shortcut.peers[i] = copy_of(node.members.start + i);
  }
  pthread_mutex_unlock(&lock);
  return shortcut;
}

void shortcut_range_close(void) {
  if (range.size) gpu_unreserve(&own_gpu, range.reserved, reserved_size(), ALIGNMENT);
  range = (__typeof__(range)){0};
}
