/* One coroutine, with a stack of its own. It switches by _longjmp, since swapcontext makes a system
 * call that costs as much as a barrier. */

/* The fortified _longjmp refuses to jump to another stack. */
#undef _FORTIFY_SOURCE

#include "coroutine.h"

#include <setjmp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 8 << 20, GUARD_BYTES = 1 << 16 };

static jmp_buf outside, inside;

bool coroutine_create(void (*body)(void)) {
  static ucontext_t context;
  char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED || mprotect(stack, GUARD_BYTES, PROT_NONE) || getcontext(&context))
    return false;
  context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
  makecontext(&context, body, 0);
  if (_setjmp(outside)) return true;
  setcontext(&context);
  return false;
}

void coroutine_resume(void) {
  if (!_setjmp(outside)) _longjmp(inside, 1);
}

void coroutine_yield(void) {
  if (!_setjmp(inside)) _longjmp(outside, 1);
}
