/* Usage: plugin_host CASE [threads]
 * A program that is not linked with the library, as an interpreter is not. It loads a plugin that
 * is, runs one of the plugin's cases, and unloads it. With "threads", writers run all the while. */
#include "plugin_host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "writers.h"

int host_variable = -1;
static int child_handler_calls;

#ifdef POSES_AS_PYTHON
int Py_IsInitialized(void) { return 1; }
#endif

static void count_child(void) { child_handler_calls++; }

static int fail(const char *what, long value) {
  fprintf(stderr, "plugin_host: %s (%ld)\n", what, value);
  return 3;
}

int main(int argc, char **argv) {
  pthread_atfork(NULL, NULL, count_child);
  if (argc > 2) writers_start();

  void *plugin = dlopen(PLUGIN, RTLD_NOW | RTLD_GLOBAL);
  if (!plugin) return fail(dlerror(), 0);
  int (*run_case)(int, char **) = (int (*)(int, char **))dlsym(plugin, "main");
  int status = run_case(argc, argv);
  if (status) return fail("the case failed", status);
  if (dlclose(plugin)) return fail(dlerror(), 0);

  long lost = argc > 2 ? writers_stop() : 0;
  if (lost) return fail("writes were lost", lost);
  if (fork() == 0) _exit(child_handler_calls != 1);
  if (wait(&status) < 0 || status) return fail("the child failed", status);
  if (child_handler_calls) return fail("the child wrote to its parent", child_handler_calls);
  return 0;
}
