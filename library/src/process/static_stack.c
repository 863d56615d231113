#include "process/static_stack.h"

#include <errno.h>
#include <ucontext.h>

#include "process/executable.h"
#include "process/mappings.h"

enum { STACK_BYTES = 256 << 10 };

/* makecontext passes no pointers. The static file's lock keeps other threads out. */
static struct {
  int (*work)(void *context);
  void *context;
  int result;
} call;

static void run_call(void) { call.result = call.work(call.context); }

int static_stack_avoid(int (*work)(void *context), void *context) {
  ucontext_t caller;
  ucontext_t callee;
  if (!executable_holds(__builtin_frame_address(0))) return work(context);
  call.work = work;
  call.context = context;
  call.result = ENOMEM;
  getcontext(&callee);
  callee.uc_stack = (stack_t){.ss_sp = mapping_create(STACK_BYTES), .ss_size = STACK_BYTES};
  callee.uc_link = &caller;
  if (!callee.uc_stack.ss_sp) return ENOMEM;
  makecontext(&callee, run_call, 0);
  swapcontext(&caller, &callee);
  mapping_destroy(callee.uc_stack.ss_sp, STACK_BYTES);
  return call.result;
}
