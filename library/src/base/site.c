#include "base/site.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/std_fds.h"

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

  /* addr2line prints a line for each level of inlining. Those in our own wrappers are skipped. */
  char *line = found;
  for (char *end; (end = strchr(line, '\n')) != NULL; line = end + 1) {
    *end = '\0';
    if (!strstr(line, "rocshmem.hpp")) break;
  }
  if (strstr(line, "(inlined by) ")) line = strstr(line, ") ") + 2;
  /* A question mark means that there is no debug information. */
  if (strchr(line, '?') || !line[0])
    snprintf(out.text, sizeof out.text, "%.*s%s%.200s+%s",
             line[0] == '?' ? 0 : (int)strcspn(line, " "), line,
             line[0] && line[0] != '?' ? " in " : "", basename(symbol.dli_fname), offset);
  else
    snprintf(out.text, sizeof out.text, "%.500s", line);
  return out;
}
