#include "process/static_file.h"

#include <errno.h>
#include <fcntl.h>
#include <shmemx.h>
#include <slabshmem/arch/portable.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/std_fds.h"
#include "base/system/os.h"
#include "process/other_threads.h"
#include "process/static_stack.h"

/* Variables move in parts, so that no more than this is in memory twice. */
enum { PART_BYTES = 64 << 20 };

static_file_t static_file = {PTHREAD_MUTEX_INITIALIZER};

static size_t file_size(void) { return static_file_offset(static_file.first + static_file.span); }

static char *contents_at(const char *address) {
  return static_file.contents + static_file_offset(address);
}

/* False if the program has closed the descriptor, and perhaps opened another in its place. */
static bool is_open(void) {
  struct stat facts;
  return fstat(static_file.fd, &facts) == 0 && facts.st_ino == static_file.inode;
}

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
static void copy_touched_pages(char *to, const mapping_t *part) {
  enum { BATCH = 512 };
  static const uint64_t PRESENT_OR_SWAPPED = (uint64_t)3 << 62;
  uint64_t entries[BATCH];
  size_t page = os_page_size();
  int pagemap = part->inode ? -1 : open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
  for (size_t offset = 0; offset < part->size;) {
    size_t count = shmemi_min(BATCH, (part->size - offset) / page);
    off_t position = (off_t)(((uintptr_t)part->base + offset) / page * sizeof *entries);
    bool is_known = pagemap >= 0 && pread(pagemap, entries, count * sizeof *entries, position) ==
                                        (ssize_t)(count * sizeof *entries);
    for (size_t i = 0; i < count; i++, offset += page)
      if (!is_known || entries[i] & PRESENT_OR_SWAPPED)
        copy_words(to + offset, part->base + offset, page);
  }
  if (pagemap >= 0) close(pagemap);
}

/* Reading a hole of the file would fill it, so only the parts with data are copied. */
char *static_file_copy(const mapping_t *mapping) {
  char *copy = mapping_create(mapping->size);
  off_t first = (off_t)static_file_offset(mapping->base);
  off_t last = first + (off_t)mapping->size;
  bool knows_holes = is_open();
  for (off_t end = first; copy && end < last;) {
    off_t start = knows_holes ? lseek(static_file.fd, end, SEEK_DATA) : first;
    if (start < 0 || start >= last) break;
    end = knows_holes ? lseek(static_file.fd, start, SEEK_HOLE) : last;
    if (end <= start || end > last) end = last;
    copy_words(copy + (start - first), static_file.contents + start, (size_t)(end - start));
  }
  syscall(SYS_madvise, contents_at(mapping->base), mapping->size, MADV_DONTNEED);
  return copy;
}

static void discard_contents(const mapping_t *part) {
  syscall(SYS_madvise, contents_at(part->base), part->size, MADV_REMOVE);
}

/* Memory that the program itself has mapped as shared stays as it is. */
static int share_part(const mapping_t *part) {
  if (part->is_shared) return 0;
  if (!(part->protection & PROT_READ) &&
      syscall(SYS_mprotect, part->base, part->size, PROT_READ) != 0)
    return errno;
  discard_contents(part);
  copy_touched_pages(contents_at(part->base), part);
  syscall(SYS_madvise, contents_at(part->base), part->size, MADV_DONTNEED);
  return mapping_replace_by_file(part, static_file.fd, static_file_offset(part->base));
}

static int unshare_part(const mapping_t *part) {
  if (!static_file_backs(part)) return 0;
  char *copy = static_file_copy(part);
  int error = copy ? mapping_replace_by_copy(part, copy) : ENOMEM;
  if (error)
    mapping_destroy(copy, part->size);
  else
    discard_contents(part);
  return error;
}

static int move_parts(void *shares) {
  int (*move)(const mapping_t *part) = *(bool *)shares ? share_part : unshare_part;
  mapping_list_t list = {0};
  int error = mappings_list(&list, static_file.first, static_file.first + static_file.span);
  for (size_t i = 0; i < list.count; i++) {
    for (size_t done = 0; !error && done < list.items[i].size; done += PART_BYTES) {
      mapping_t part = list.items[i];
      part.base += done;
      part.size = shmemi_min(part.size - done, PART_BYTES);
      error = move(&part);
    }
  }
  mappings_free(&list);
  return error;
}

/* A write to a variable between its copy and the new mapping would be lost. */
static int move_variables(bool shares) {
  pthread_mutex_lock(&static_file.lock);
  int status = other_threads_pause();
  int error = status ? 0 : static_stack_avoid(move_parts, &shares);
  other_threads_resume();
  pthread_mutex_unlock(&static_file.lock);
  if (!error) return status;
  return fail_because(error == ENOMEM ? SHMEMX_ERR_NO_MEMORY : SHMEMX_ERR_SYSTEM,
                      "cannot map memory over it: %s", strerror(error));
}

static void find_extent(void) {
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
  static_file.first = (char *)first;
  static_file.span = end - first;
}

static int create_file(void) {
  const executable_t *program = executable();
  struct stat facts;
  find_extent();
  int fd = os_shared_file(file_size());
  if (fd < 0) return SHMEMX_ERR_SYSTEM;
  char *contents = os_map_shared(fd, file_size(), os_page_size(), NULL);
  if (!contents) {
    close(fd);
    return SHMEMX_ERR_NO_MEMORY;
  }
  for (int i = 0; i < program->range_count; i++) {
    const static_range_t *range = &program->ranges[i];
    if (range->kind == RANGE_RELOCATED)
      copy_words(contents + static_file_offset(range->base), range->base, range->size);
  }
  pthread_mutex_lock(&static_file.lock);
  static_file.fd = fd;
  static_file.inode = fstat(fd, &facts) == 0 ? facts.st_ino : 0;
  static_file.contents = contents;
  pthread_mutex_unlock(&static_file.lock);
  return SHMEMX_SUCCESS;
}

/* MPI and UCX cache the pages that they have registered with a network card, and forget those for
 * which their hooks see MADV_DONTNEED. On shared memory that advice loses no data. */
static void drop_registrations(void) {
  mapping_list_t list = {0};
  mappings_list(&list, static_file.first, static_file.first + static_file.span);
  for (size_t i = 0; i < list.count; i++)
    if (static_file_backs(&list.items[i]))
      madvise(list.items[i].base, list.items[i].size, MADV_DONTNEED);
  mappings_free(&list);
}

int static_file_share(void) {
  int status = static_file.contents ? SHMEMX_SUCCESS : create_file();
  if (!status && !is_open())
    return fail_because(SHMEMX_ERR_SYSTEM, "the program has closed its descriptor, %d",
                        static_file.fd);
  if (!status) status = move_variables(true);
  std_fds_reserve();
  if (!status) drop_registrations();
  std_fds_release();
  return status;
}

void static_file_close(void) {
  if (is_open()) close(static_file.fd);
  mapping_destroy(static_file.contents, file_size());
  static_file.contents = NULL;
}

void static_file_unshare(void) {
  if (!static_file.contents || move_variables(false)) return;
  pthread_mutex_lock(&static_file.lock);
  static_file_close();
  pthread_mutex_unlock(&static_file.lock);
}
