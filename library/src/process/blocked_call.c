#include "process/blocked_call.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "base/system/threads.h"

blocked_call_t blocked_call_of(pid_t thread) {
  char text[256];
  char *at;
  if (!thread_read(thread, "syscall", text, sizeof text)) return (blocked_call_t){-1};
  blocked_call_t call = {strtol(text, &at, 10)};
  if (at == text) return (blocked_call_t){-1}; /* it says "running" */
  for (int i = 0; i < 6; i++) call.arguments[i] = strtoul(at, &at, 16);
  call.stack_pointer = strtoul(at, &at, 16);
  call.program_counter = strtoul(at, &at, 16);
  return call;
}

/* Steps back over the instruction that made the call, and restores the one register that its result
 * has overwritten. The kernel does the same to restart a call. */
static void rewind_if_interrupted(const blocked_call_t *call, mcontext_t *machine) {
#if defined(__x86_64__)
  static const int ARGUMENTS[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
  greg_t *registers = machine->gregs;
  if (registers[REG_RAX] != -EINTR || registers[REG_RSP] != (greg_t)call->stack_pointer ||
      registers[REG_RIP] != (greg_t)call->program_counter)
    return;
  for (int i = 0; i < 6; i++)
    if (registers[ARGUMENTS[i]] != (greg_t)call->arguments[i]) return;
  registers[REG_RAX] = call->number;
  registers[REG_RIP] -= 2;
#elif defined(__aarch64__)
  if ((long)machine->regs[0] != -EINTR || (long)machine->regs[8] != call->number ||
      machine->sp != call->stack_pointer || machine->pc != call->program_counter)
    return;
  for (int i = 1; i < 6; i++)
    if (machine->regs[i] != call->arguments[i]) return;
  machine->regs[0] = call->arguments[0];
  machine->pc -= 4;
#else
  (void)call, (void)machine;
#endif
}

static bool has_signal_waiting(const sigset_t *blocked) {
  sigset_t pending;
  sigpending(&pending);
  for (int signal = 1; signal < NSIG; signal++)
    if (sigismember(&pending, signal) == 1 && sigismember(blocked, signal) == 0) return true;
  return false;
}

/* An interrupted close has closed its descriptor. A signal of the program's own has a right to
 * interrupt the call. */
void blocked_call_repeat(const blocked_call_t *call, ucontext_t *context) {
  if (call->number >= 0 && call->number != SYS_close && !has_signal_waiting(&context->uc_sigmask))
    rewind_if_interrupted(call, &context->uc_mcontext);
}
