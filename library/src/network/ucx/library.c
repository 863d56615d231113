#include "network/ucx/library.h"

#include <dlfcn.h>
#include <shmemx.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "base/log.h"

#define asm __asm__ /* this header of UCX uses the keyword, which ISO C lacks */
#include <ucs/debug/log_def.h>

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

static atomic_int mutings;

void ucx_mute(bool mutes) {
  atomic_fetch_add_explicit(&mutings, mutes ? 1 : -1, memory_order_relaxed);
}

static ucs_log_func_rc_t filter_log(const char *file, unsigned line, const char *function,
                                    ucs_log_level_t level,
                                    const ucs_log_component_config_t *component, const char *format,
                                    va_list arguments) {
  (void)file, (void)line, (void)function, (void)component, (void)format, (void)arguments;
  bool is_complaint = level == UCS_LOG_LEVEL_ERROR || level == UCS_LOG_LEVEL_WARN;
  return is_complaint && atomic_load_explicit(&mutings, memory_order_relaxed)
             ? UCS_LOG_FUNC_RC_STOP
             : UCS_LOG_FUNC_RC_CONTINUE;
}

#define FIND(name) find(library, "ucp_" #name, &ucp.name) &&
#define FIND_LOWER(name) find(library, #name, &ucp.name) &&

int ucx_load(void) {
  if (ucp.status_string) return SHMEMX_SUCCESS;
  void *library = open_library();
  void (*push_log_handler)(ucs_log_func_t handler);
  if (!(library &&
        UCX_FUNCTIONS(FIND) UCX_LOWER_FUNCTIONS(FIND_LOWER)
            find(library, "ucs_log_push_handler", &push_log_handler) &&
        find(library, "ucs_status_string", &ucp.status_string)))
    return fail_because(
        SHMEMX_ERR_UNSUPPORTED,
        "cannot load UCX (%s); install 1.13 or later, as with 'apt install libucx0' "
        "or 'conda install -c conda-forge ucx', or put it in LD_LIBRARY_PATH",
        dlerror());
  push_log_handler(filter_log);
  return SHMEMX_SUCCESS;
}
