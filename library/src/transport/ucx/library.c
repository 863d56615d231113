#include "transport/ucx/library.h"

#include <dlfcn.h>
#include <shmemx.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>

#include "base/log.h"

ucp_functions_t ucp;

/* UCX takes these over as it loads. The program's own handlers are put back. */
static const int SIGNALS[] = {SIGHUP, SIGILL, SIGSEGV, SIGBUS, SIGFPE};
enum { SIGNAL_COUNT = sizeof SIGNALS / sizeof *SIGNALS };

static void *open_library(void) {
  struct sigaction handlers[SIGNAL_COUNT];
  for (int i = 0; i < SIGNAL_COUNT; i++) sigaction(SIGNALS[i], NULL, &handlers[i]);
  void *library = dlopen("libucp.so.0", RTLD_NOW | RTLD_NODELETE);
  for (int i = 0; i < SIGNAL_COUNT; i++) sigaction(SIGNALS[i], &handlers[i], NULL);
  return library;
}

static bool find(void *library, const char *name, void *pointer) {
  void *function = dlsym(library, name);
  memcpy(pointer, &function, sizeof function);
  return function != NULL;
}

#define FIND(name) find(library, "ucp_" #name, &ucp.name) &&

int ucx_load(void) {
  if (ucp.status_string) return SHMEMX_SUCCESS;
  void *library = open_library();
  if (library && UCX_FUNCTIONS(FIND) find(library, "ucs_status_string", &ucp.status_string))
    return SHMEMX_SUCCESS;
  return fail_because(SHMEMX_ERR_UNSUPPORTED, "cannot load UCX: %s", dlerror());
}
