#include "process/static_file.h"

#include <errno.h>
#include <fcntl.h>
#include <shmemx.h>
#include <slabshmem/arch/portable.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/os.h"
#include "base/std_fds.h"
#include "process/other_threads.h"

typedef struct {
  const static_file_t *file;
  char *contents; /* a second mapping of the file */
  int pagemap;    /* or -1 */
  int error;
} move_t;

/* Skips zeros, which then cost no memory in the copy. It is not memcpy, because AddressSanitizer
 * would report the red zones between variables. */
__attribute__((no_sanitize("address", "thread"))) static void copy_words(char *to, const char *from,
                                                                         size_t size) {
  volatile uint64_t *dest = (uint64_t *)(void *)to;
  const uint64_t *source = (const uint64_t *)(const void *)from;
  for (size_t i = 0; i < size / sizeof *source; i++)
    if (source[i]) dest[i] = source[i];
}

/* Reading an untouched .bss takes a second for each GiB, so pagemap says which pages to read. */
static void copy_touched_pages(char *to, const static_range_t *range, int pagemap) {
  enum { BATCH = 2048 };
  static const uint64_t PRESENT_OR_SWAPPED = (uint64_t)3 << 62;
  uint64_t entries[BATCH];
  size_t page = os_page_size();
  for (size_t offset = 0; offset < range->size;) {
    size_t count = shmemi_min(BATCH, (range->size - offset) / page);
    off_t position = (off_t)(((uintptr_t)range->base + offset) / page * sizeof *entries);
    bool is_known = pread(pagemap, entries, count * sizeof *entries, position) ==
                    (ssize_t)(count * sizeof *entries);
    for (size_t i = 0; i < count; i++, offset += page)
      if (!is_known || offset < range->initialized || entries[i] & PRESENT_OR_SWAPPED)
        copy_words(to + offset, range->base + offset, page);
  }
}

/* A write to a variable between its copy and the mmap would be lost. */
static void move_ranges(void *context) {
  move_t *move = context;
  const executable_t *program = executable();
  for (int i = 0; i < program->range_count; i++) {
    const static_range_t *range = &program->ranges[i];
    if (range->kind == RANGE_CONSTANTS) continue;
    size_t offset = static_file_offset(move->file, range->base);
    copy_touched_pages(move->contents + offset, range, move->pagemap);
    if (range->kind == RANGE_VARIABLES &&
        mmap(range->base, range->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
             move->file->fd, (off_t)offset) == MAP_FAILED)
      move->error = errno;
  }
}

static int move_into(const static_file_t *file, size_t size) {
  move_t move = {file, os_map_shared(file->fd, size, os_page_size(), NULL)};
  if (!move.contents) return SHMEMX_ERR_NO_MEMORY;
  std_fds_reserve();
  move.pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  std_fds_release();
  bool has_moved = other_threads_pause_for(move_ranges, &move);
  if (move.pagemap >= 0) close(move.pagemap);
  os_unmap(move.contents, size);
  if (!has_moved) return fail_because(SHMEMX_ERR_UNSUPPORTED, "another thread could not be paused");
  if (!move.error) return SHMEMX_SUCCESS;
  return fail_because(SHMEMX_ERR_NO_MEMORY, "cannot map memory over it: %s", strerror(move.error));
}

static void find_extent(static_file_t *file) {
  const executable_t *program = executable();
  uintptr_t first = UINTPTR_MAX;
  uintptr_t end = 0;
  for (int i = 0; i < program->range_count; i++) {
    const static_range_t *range = &program->ranges[i];
    if (range->kind == RANGE_CONSTANTS) continue;
    first = shmemi_min(first, (uintptr_t)range->base);
    end = shmemi_max(end, (uintptr_t)range->base + range->size);
  }
  SHMEMI_ASSERT(first < end);
  file->first = (char *)first;
  file->span = end - first;
}

int static_file_map(static_file_t *file) {
  struct stat facts;
  SHMEMI_ASSERT(!file->is_mapped);
  find_extent(file);
  size_t size = static_file_offset(file, file->first + file->span);
  file->fd = os_shared_file(size);
  if (file->fd < 0) return SHMEMX_ERR_SYSTEM;
  file->inode = fstat(file->fd, &facts) == 0 ? facts.st_ino : 0;
  int status = move_into(file, size);
  file->is_mapped = !status;
  if (status) close(file->fd);
  return status;
}

bool static_file_is_open(const static_file_t *file) {
  struct stat facts;
  return fstat(file->fd, &facts) == 0 && facts.st_ino == file->inode;
}

/* Reading a hole of the file would fill it, so only the parts with data are copied. */
void *static_file_copy(const static_file_t *file, const static_range_t *range) {
  char *copy = os_map_private(range->size);
  off_t first = (off_t)static_file_offset(file, range->base);
  off_t last = first + (off_t)range->size;
  bool knows_holes = static_file_is_open(file);
  for (off_t end = first; copy && end < last;) {
    off_t start = knows_holes ? lseek(file->fd, end, SEEK_DATA) : first;
    if (start < 0 || start >= last) break;
    end = knows_holes ? lseek(file->fd, start, SEEK_HOLE) : last;
    if (end <= start || end > last) end = last;
    copy_words(copy + (start - first), range->base + (start - first), (size_t)(end - start));
  }
  return copy;
}
