#include "process/executable.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <slabshmem/arch/portable.h>
#include <string.h>
#include <unistd.h>

#include "base/std_fds.h"
#include "base/system/os.h"

typedef ElfW(Phdr) program_header_t;

static executable_t found;
static const program_header_t *headers, *headers_end;
static uintptr_t load_address;

/* The loader lists the executable first. */
static int take_first_object(struct dl_phdr_info *object, size_t size, void *unused) {
  (void)size, (void)unused;
  headers = object->dlpi_phdr;
  headers_end = headers + object->dlpi_phnum;
  load_address = object->dlpi_addr;
  return 1;
}

static void add_range(range_kind_t kind, uintptr_t start, uintptr_t end) {
  if (start >= end || found.range_count == MOST_STATIC_RANGES) return;
  found.ranges[found.range_count++] = (static_range_t){(char *)start, end - start, kind};
}

/* RELRO is the first part of a writable segment. The loader makes its whole pages read-only once it
 * has filled in the addresses. */
static void find_ranges(void) {
  uintptr_t page = os_page_size();
  uintptr_t relro_start = 0;
  uintptr_t relro_end = 0;
  for (const program_header_t *header = headers; header < headers_end; header++) {
    if (header->p_type != PT_GNU_RELRO) continue;
    relro_start = (load_address + header->p_vaddr) & ~(page - 1);
    relro_end = (load_address + header->p_vaddr + header->p_memsz) & ~(page - 1);
  }
  add_range(RANGE_RELOCATED, relro_start, relro_end);

  for (const program_header_t *header = headers; header < headers_end; header++) {
    if (header->p_type != PT_LOAD) continue;
    uintptr_t start = load_address + header->p_vaddr;
    uintptr_t end = start + header->p_memsz;
    uintptr_t first = start >= relro_start && start < relro_end ? relro_end : start & ~(page - 1);
    if (header->p_flags & PF_W)
      add_range(RANGE_VARIABLES, first, shmemi_round_up(end, page));
    else
      add_range(RANGE_CONSTANTS, start, end);
  }
}

static bool ranges_hold(const void *address) {
  for (int i = 0; i < found.range_count; i++)
    if ((uintptr_t)address - (uintptr_t)found.ranges[i].base < found.ranges[i].size) return true;
  return false;
}

/* Libraries that the program starts with are in the global scope before their constructors run.
 * dlopen adds one only afterwards, even with RTLD_GLOBAL. */
static bool is_in_global_scope(void) {
  Dl_info global;
  Dl_info own;
  void *program = dlopen(NULL, RTLD_LAZY);
  void *symbol = program ? dlsym(program, "shmemi_fail") : NULL;
  if (!symbol) dlerror(); /* so that the program does not read our error as its own */
  return symbol && dladdr(symbol, &global) && dladdr(&found, &own) &&
         global.dli_fbase == own.dli_fbase;
}

static void inspect(void) {
  dl_iterate_phdr(take_first_object, NULL);
  find_ranges();
  found.links_library = ranges_hold(&found) || is_in_global_scope();
}

const executable_t *executable(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, inspect);
  return &found;
}

/* Later, dlopen may have added the library to the global scope. */
__attribute__((constructor(101))) static void inspect_at_load(void) {
  int saved_errno = errno;
  executable();
  errno = saved_errno;
}

bool executable_holds(const void *address) {
  executable();
  return ranges_hold(address);
}

/* FNV-1a. */
static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
  for (size_t i = 0; i < size; i++)
    hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
  return hash;
}

static bool hash_build_id(uint64_t *hash) {
  for (const program_header_t *header = headers; header < headers_end; header++) {
    if (header->p_type != PT_NOTE) continue;
    const char *notes = (const char *)(load_address + header->p_vaddr);
    size_t alignment = header->p_align == 8 ? 8 : 4;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= header->p_memsz;) {
      const ElfW(Nhdr) *note = (const void *)(notes + at);
      size_t contents = shmemi_round_up(at + sizeof *note + note->n_namesz, alignment);
      if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
          memcmp(note + 1, "GNU", sizeof "GNU") == 0) {
        *hash = hash_bytes(*hash, notes + contents, note->n_descsz);
        return true;
      }
      at = shmemi_round_up(contents + note->n_descsz, alignment);
    }
  }
  return false;
}

/* From the file, since the copy in memory holds relocations and a debugger's breakpoints. */
static void hash_loaded_bytes(uint64_t *hash) {
  char bytes[16384];
  std_fds_reserve();
  int file = open("/proc/thread-self/exe", O_RDONLY | O_CLOEXEC);
  std_fds_release();
  if (file < 0) return;
  for (const program_header_t *header = headers; header < headers_end; header++) {
    for (size_t done = 0; header->p_type == PT_LOAD && done < header->p_filesz;) {
      ssize_t got = pread(file, bytes, shmemi_min(sizeof bytes, header->p_filesz - done),
                          (off_t)(header->p_offset + done));
      if (got <= 0) break;
      *hash = hash_bytes(*hash, bytes, (size_t)got);
      done += (size_t)got;
    }
  }
  close(file);
}

uint64_t executable_identity(void) {
  uint64_t hash = 0xcbf29ce484222325U;
  for (int i = 0; i < executable()->range_count; i++)
    if (found.ranges[i].kind != RANGE_CONSTANTS)
      hash = hash_bytes(hash, &found.ranges[i].size, sizeof(size_t));
  if (!hash_build_id(&hash)) hash_loaded_bytes(&hash);
  return hash;
}
