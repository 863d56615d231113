#include "base/system/site.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <slabshmem/arch/portable.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/std_fds.h"
#include "base/system/os.h"

/* Copies addr2line's output to out, which stays empty if addr2line cannot be run. */
static void run_addr2line(char *object, char *offset, char *out, size_t capacity) {
  char *arguments[] = {"addr2line", "-fpiCs", "-e", object, offset, NULL};
  posix_spawn_file_actions_t actions;
  int ends[2];
  pid_t child;
  size_t length = 0;
  std_fds_reserve();
  bool has_pipe = pipe2(ends, O_CLOEXEC) == 0;
  std_fds_release();
  if (!has_pipe) return;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  bool has_started = posix_spawnp(&child, arguments[0], &actions, NULL, arguments, environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  for (ssize_t got; (got = read(ends[0], out + length, capacity - 1 - length)) > 0;)
    length += (size_t)got;
  out[length - (length && out[length - 1] == '\n')] = '\0';
  close(ends[0]);
  if (has_started) waitpid(child, NULL, 0);
}

/* Whether addr2line's line names a function of our headers. A template's type comes first. */
static bool is_in_headers(const char *line) {
  static const char *const prefixes[] = {"shmem_", "shmemx_", "shmemi_", "nvshmem", "rocshmem"};
  const char *place = strstr(line, " at ");
  const char *name = line + strcspn(line, "(<");
  if (place && place < name) name = place;
  while (name > line && name[-1] != ' ') name--;
  for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
    if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0) return true;
  return false;
}

site_text_t site_describe(const void *site) {
  site_text_t out = {"an unknown place"};
  Dl_info symbol;
  struct link_map *loaded;
  if (!dladdr1(site, &symbol, (void **)&loaded, RTLD_DL_LINKMAP)) return out;

  char object[4096];
  char offset[32];
  char found[4096] = "";
  snprintf(offset, sizeof offset, "%#zx", (size_t)site - 1 - loaded->l_addr);
  if (loaded->l_name[0])
    snprintf(object, sizeof object, "%s", loaded->l_name);
  else
    snprintf(object, sizeof object, "/proc/%d/exe", (int)getpid());
  run_addr2line(object, offset, found, sizeof found);

  /* addr2line prints a line for each level of inlining. */
  static const char INLINED[] = " (inlined by) ";
  char *line = found;
  for (char *end; (end = strstr(line, INLINED)) != NULL; line = end + strlen(INLINED)) {
    end[-1] = '\0';
    if (!is_in_headers(line)) break;
  }
  /* A question mark means that there is no debug information. */
  const char *place = line[0] == '?' ? NULL : strstr(line, " at ");
  if (!place || strchr(place, '?'))
    snprintf(out.text, sizeof out.text, "%.*s%s%.200s+%s",
             place ? (int)shmemi_min((size_t)(place - line), 250) : 0, line, place ? " in " : "",
             basename(symbol.dli_fname), offset);
  else
    snprintf(out.text, sizeof out.text, "%.500s", line);
  return out;
}

/* In the static library, the bounds of our code. See library/CMakeLists.txt. */
extern const char __start_slabshmem_text[], __stop_slabshmem_text[];
#pragma weak __start_slabshmem_text
#pragma weak __stop_slabshmem_text

static bool is_in_library(const char *code) {
  Dl_info own;
  Dl_info other;
  if (__start_slabshmem_text) return code >= __start_slabshmem_text && code < __stop_slabshmem_text;
  return dladdr((const void *)is_in_library, &own) && dladdr(code, &other) &&
         own.dli_fbase == other.dli_fbase;
}

static bool hides_callers;

void site_hide_callers(void) { hides_callers = true; }

/* The library may have called itself through MPI or a strategy, so its outermost frame counts. */
site_text_t site_of_caller(void) {
  void *frames[64];
  int count = hides_callers || os_thread_is_ours() ? 0 : backtrace(frames, 64);
  int first = count;
  while (first > 0 && !is_in_library(frames[first - 1])) first--;
  for (; first < count; first++) {
    site_text_t site = site_describe(frames[first]);
    if (!is_in_headers(site.text)) return site;
  }
  return (site_text_t){""};
}
