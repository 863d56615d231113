#include "process/mappings.h"

#include <errno.h>
#include <fcntl.h>
#include <slabshmem/arch/portable.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/system/os.h"
#include "process/executable.h"

char *mapping_create(size_t size) {
  long address = syscall(SYS_mmap, NULL, size, (long)(PROT_READ | PROT_WRITE),
                         (long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE), -1L, 0L);
  return address == -1 ? NULL : (char *)address;
}

void mapping_destroy(void *base, size_t size) {
  if (base) syscall(SYS_munmap, base, size);
}

int mapping_replace_by_file(const mapping_t *mapping, int fd, size_t offset) {
  long address = syscall(SYS_mmap, mapping->base, mapping->size, (long)mapping->protection,
                         (long)(MAP_SHARED | MAP_FIXED), (long)fd, offset);
  return address == -1 ? errno : 0;
}

/* An old size of 0 maps the same pages once more, and needs no descriptor. */
int mapping_replace_by_alias(const mapping_t *mapping, char *shared) {
  if (syscall(SYS_mremap, shared, 0L, mapping->size, (long)(MREMAP_MAYMOVE | MREMAP_FIXED),
              mapping->base) == -1)
    return errno;
  syscall(SYS_madvise, mapping->base, mapping->size, MADV_DODUMP);
  return syscall(SYS_mprotect, mapping->base, mapping->size, (long)mapping->protection) ? errno : 0;
}

int mapping_replace_by_copy(const mapping_t *mapping, char *copy) {
  if (syscall(SYS_mprotect, copy, mapping->size, (long)mapping->protection) != 0) return errno;
  long address = syscall(SYS_mremap, copy, mapping->size, mapping->size,
                         (long)(MREMAP_MAYMOVE | MREMAP_FIXED), mapping->base);
  return address == -1 ? errno : 0;
}

/* A line is "start-end rwxp offset device inode path". */
static mapping_t parse_line(char *line) {
  char *at;
  uintptr_t start = strtoul(line, &at, 16);
  uintptr_t end = strtoul(at + 1, &at, 16);
  mapping_t mapping = {(char *)start, end - start, .is_shared = at[4] == 's'};
  mapping.protection = (at[1] == 'r' ? PROT_READ : 0) | (at[2] == 'w' ? PROT_WRITE : 0) |
                       (at[3] == 'x' ? PROT_EXEC : 0);
  for (int field = 0; at && field < 3; field++) at = strchr(at + 1, ' ');
  mapping.inode = at ? strtoul(at, NULL, 10) : 0;
  return mapping;
}

static void add_overlap(mapping_list_t *list, mapping_t mapping, uintptr_t start, uintptr_t end) {
  const executable_t *program = executable();
  start = shmemi_max(start, (uintptr_t)mapping.base);
  end = shmemi_min(end, (uintptr_t)mapping.base + mapping.size);
  for (int i = 0; i < program->range_count; i++) {
    const static_range_t *range = &program->ranges[i];
    uintptr_t first = shmemi_max(start, (uintptr_t)range->base);
    uintptr_t last = shmemi_min(end, (uintptr_t)range->base + range->size);
    if (range->kind != RANGE_VARIABLES || first >= last || list->count == list->capacity) continue;
    mapping.base = (char *)first;
    mapping.size = last - first;
    list->items[list->count++] = mapping;
  }
}

/* Room for a mapping on each page, of which only the part in use costs memory. */
static bool make_room(mapping_list_t *list) {
  const executable_t *program = executable();
  for (int i = 0; i < program->range_count; i++)
    list->capacity += program->ranges[i].size / os_page_size();
  list->items = (mapping_t *)(void *)mapping_create(list->capacity * sizeof *list->items);
  return list->items != NULL;
}

/* /proc/self shows no memory once the main thread has ended. */
int mappings_list(mapping_list_t *list, const char *start, const char *end) {
  char text[1024];
  char line[128] = ""; /* all but the path fits */
  size_t length = 0;
  ssize_t size = 0;
  if (!list->items && !make_room(list)) return ENOMEM;
  int maps = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
  if (maps < 0) return errno;
  for (bool is_past = false; !is_past && (size = read(maps, text, sizeof text)) > 0;) {
    for (ssize_t i = 0; i < size; i++) {
      if (length < sizeof line - 1) line[length++] = text[i];
      if (text[i] != '\n') continue;
      line[length] = '\0';
      length = 0;
      mapping_t mapping = parse_line(line);
      add_overlap(list, mapping, (uintptr_t)start, (uintptr_t)end);
      is_past = (uintptr_t)mapping.base >= (uintptr_t)end;
    }
  }
  int error = size < 0 ? errno : 0;
  close(maps);
  return error;
}

void mappings_free(mapping_list_t *list) {
  mapping_destroy(list->items, list->capacity * sizeof *list->items);
  *list = (mapping_list_t){0};
}
