/* A shared file is mapped over the executable's writable segments. That happens in a constructor,
 * before MPI or the GPU runtime start threads whose writes could be lost. */
#include "process/static_data.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <slabshmem/arch/portable.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os.h"
#include "bootstrap/placement.h"
#include "memory/region/shared_pages.h"
#include "process/ending.h"

enum { MOST_RANGES = 16 };

typedef struct {
  segment_t segment;
  size_t initialized; /* the bytes that come from the executable's file; the rest is .bss */
  int file;
  ino_t inode;
} range_t;

static range_t ranges[MOST_RANGES];
static int range_count;
static bool is_shared;
static char problem[256];
static _Thread_local void *snapshots[MOST_RANGES];

#define EACH_VARIABLE_RANGE(range)                                         \
  for (range_t *range = ranges; (range) < ranges + range_count; (range)++) \
    if (!(range)->segment.read_only)

static void add_range(uintptr_t start, uintptr_t end, uintptr_t file_end, bool read_only) {
  if (start >= end || range_count == MOST_RANGES) return;
  ranges[range_count++] =
      (range_t){.segment = {.base = (char *)start, .size = end - start, .read_only = read_only},
                .initialized = file_end > start ? file_end - start : 0,
                .file = -1};
}

/* The first object is the executable. What the loader has made read-only counts as constant. */
static int find_ranges(struct dl_phdr_info *object, size_t size, void *unused) {
  (void)size, (void)unused;
  uintptr_t page = os_page_size();
  uintptr_t relro_start = 0;
  uintptr_t relro_end = 0;
  const ElfW(Phdr) *last = object->dlpi_phdr + object->dlpi_phnum;
  for (const ElfW(Phdr) *header = object->dlpi_phdr; header < last; header++) {
    if (header->p_type != PT_GNU_RELRO) continue;
    relro_start = object->dlpi_addr + header->p_vaddr;
    relro_end = (relro_start + header->p_memsz) & ~(page - 1);
  }
  add_range(relro_start, relro_end, 0, true);

  for (const ElfW(Phdr) *header = object->dlpi_phdr; header < last; header++) {
    if (header->p_type != PT_LOAD) continue;
    uintptr_t start = object->dlpi_addr + header->p_vaddr;
    uintptr_t end = start + header->p_memsz;
    uintptr_t first = start >= relro_start && start < relro_end ? relro_end : start & ~(page - 1);
    if (header->p_flags & PF_W)
      add_range(first, shmemi_round_up(end, page), start + header->p_filesz, false);
    else
      add_range(start, end, 0, true);
  }
  return 1;
}

/* Skips zeros, which cost no memory in the copy. memcpy would trip on AddressSanitizer's red zones.
 */
__attribute__((no_sanitize("address", "thread"))) static void copy_words(char *to, const char *from,
                                                                         size_t size) {
  volatile uint64_t *dest = (uint64_t *)(void *)to;
  const uint64_t *source = (const uint64_t *)(const void *)from;
  for (size_t i = 0; i < size / sizeof *source; i++)
    if (source[i]) dest[i] = source[i];
}

/* Reading a large .bss takes a second for each GiB, so the kernel is asked which pages are in use.
 */
static void copy_touched_pages(char *to, const range_t *range) {
  enum { BATCH = 2048 };
  static const uint64_t PRESENT_OR_SWAPPED = (uint64_t)3 << 62;
  uint64_t entries[BATCH];
  size_t page = os_page_size();
  int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);

  for (size_t offset = 0; offset < range->segment.size;) {
    size_t count = shmemi_min(BATCH, (range->segment.size - offset) / page);
    off_t position = (off_t)(((uintptr_t)range->segment.base + offset) / page * sizeof *entries);
    bool known = pagemap >= 0 && pread(pagemap, entries, count * sizeof *entries, position) ==
                                     (ssize_t)(count * sizeof *entries);
    for (size_t i = 0; i < count; i++, offset += page)
      if (!known || offset < range->initialized || entries[i] & PRESENT_OR_SWAPPED)
        copy_words(to + offset, range->segment.base + offset, page);
  }
  if (pagemap >= 0) close(pagemap);
}

static bool move_to_file(range_t *range) {
  size_t size = range->segment.size;
  struct stat status;
  range->file = os_shared_file(size);
  if (range->file < 0) return false;
  range->inode = fstat(range->file, &status) == 0 ? status.st_ino : 0;
  char *copy = os_map_shared(range->file, size, os_page_size(), NULL);
  if (!copy) return false;

  copy_touched_pages(copy, range);
  bool moved = mmap(range->segment.base, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                    range->file, 0) != MAP_FAILED;
  if (!moved) note_cause("cannot map over it: %s", strerror(errno));
  os_unmap(copy, size);
  return moved;
}

/* The program may have closed our descriptor, and opened something else in its place. */
static bool still_has_file(const range_t *range) {
  struct stat status;
  return fstat(range->file, &status) == 0 && status.st_ino == range->inode;
}

/* A child must not write to its parent's variables, so it gets a private copy of them. */
static void before_fork(void) {
  if (!is_shared) return;
  EACH_VARIABLE_RANGE(range) {
    off_t size = (off_t)range->segment.size;
    char *copy = snapshots[range - ranges] = os_map_private(range->segment.size);
    bool knows_holes = still_has_file(range);
    for (off_t end = 0; copy && end < size;) {
      off_t start = knows_holes ? lseek(range->file, end, SEEK_DATA) : 0;
      if (start < 0) break;
      end = knows_holes ? lseek(range->file, start, SEEK_HOLE) : size;
      if (end <= start) end = size;
      copy_words(copy + start, range->segment.base + start, (size_t)(end - start));
    }
  }
}

static void after_fork_in_parent(void) {
  if (!is_shared) return;
  EACH_VARIABLE_RANGE(range) os_unmap(snapshots[range - ranges], range->segment.size);
}

static void after_fork_in_child(void) {
  if (!is_shared) return;
  EACH_VARIABLE_RANGE(range) {
    size_t size = range->segment.size;
    void *copy = snapshots[range - ranges];
    if (!copy || mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, range->segment.base) ==
                     MAP_FAILED) {
      log_line("fork", "no memory for the child's copy of the static data");
      _exit(1);
    }
  }
  is_shared = false;
}

static void move_all(void) {
  EACH_VARIABLE_RANGE(range) {
    if (!move_to_file(range)) snprintf(problem, sizeof problem, "%.200s", failure_cause());
  }
  is_shared = true;
}

__attribute__((constructor)) static void prepare_static_data(void) {
  int saved_errno = errno;
  dl_iterate_phdr(find_ranges, NULL);
  move_all();
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
  errno = saved_errno;
}

static void require_same_program(call_t call) {
  uint64_t layout = 0;
  EACH_VARIABLE_RANGE(range)
    layout = digest_add(digest_add(layout, range->segment.size), range->initialized);
  if (!team_agree(team_world, call, &layout, sizeof layout))
    job_fail(call.routine,
             "the PEs run programs with different static data, which cannot be symmetric");
}

void static_data_share(const char *routine) {
  call_t call = {routine, CALL_INIT, 0};
  const segment_t *largest = NULL;
  if (!is_shared) move_all(); /* this process was forked before it started the library */
  if (problem[0]) job_fail(routine, "cannot share the program's static data: %s", problem);
  require_same_program(call);

  EACH_VARIABLE_RANGE(range) {
    segment_t *segment = &range->segment;
    if (node.members.size > 1 && !still_has_file(range))
      job_fail(routine, "the program has closed file descriptor %d, which holds its static data",
               range->file);
    segment->peers = os_calloc((size_t)node.npes, sizeof *segment->peers);
    if (!segment->peers) job_fail(routine, "%s", failure_cause());
    if (shared_pages_map_peers(segment, team_world, call, range->file))
      job_fail(routine, "%s", failure_cause());
    placement_bind_memory(segment->base, segment->size);
    if (!largest || segment->size > largest->size) largest = segment;
  }
  for (int i = 0; i < range_count; i++) {
    ranges[i].segment.members = team_world->members;
    ranges[i].segment.key = (uint64_t)i + 1;
    segment_add(&ranges[i].segment);
  }
  segment_set_window(WINDOW_STATIC, largest);
}
