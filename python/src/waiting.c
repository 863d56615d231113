/* Lets other threads run during a call of the library, and lets Ctrl-C end a call that waits.
 *
 * Python raises KeyboardInterrupt only when a call returns, which a barrier may never do. So SIGINT
 * also starts a timer, and if the main thread is still in the call when it fires, the process dies
 * of the signal. The library then ends the other PEs. */
#include "core.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

typedef enum { IN_PYTHON, IN_CALL, IN_CALL_AND_INTERRUPTED } main_state_t;

static _Atomic main_state_t main_state;
static pthread_t main_thread;
static timer_t timer;
static struct sigaction python_action;

PyThreadState *waiting_begin(void) {
  if (pthread_equal(pthread_self(), main_thread))
    atomic_store_explicit(&main_state, IN_CALL, memory_order_relaxed);
  return PyEval_SaveThread();
}

void waiting_end(PyThreadState *thread) {
  if (pthread_equal(pthread_self(), main_thread))
    atomic_store_explicit(&main_state, IN_PYTHON, memory_order_relaxed);
  PyEval_RestoreThread(thread);
}

static void die_of_interrupt(void) {
  static const char message[] = "slabshmem: interrupted while waiting for other PEs\n";
  (void)!write(STDERR_FILENO, message, sizeof message - 1);
  signal(SIGINT, SIG_DFL);
  raise(SIGINT);
}

static void on_interrupt(int number, siginfo_t *info, void *Py_UNUSED(context)) {
  static const struct itimerspec in_a_second = {.it_value.tv_sec = 1};
  int saved_errno = errno;
  main_state_t state = IN_CALL;
  if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &timer) {
    python_action.sa_handler(number);
    if (atomic_compare_exchange_strong_explicit(&main_state, &state, IN_CALL_AND_INTERRUPTED,
                                                memory_order_relaxed, memory_order_relaxed))
      timer_settime(timer, 0, &in_a_second, NULL);
  } else if (atomic_load_explicit(&main_state, memory_order_relaxed) == IN_CALL_AND_INTERRUPTED) {
    die_of_interrupt();
  }
  errno = saved_errno;
}

/* watch_interrupts(main_thread_id), while SIGINT has Python's own handler. */
static PyObject *watch_interrupts(PyObject *Py_UNUSED(module), PyObject *thread_id) {
  struct sigevent event = {
      .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGINT, .sigev_value.sival_ptr = &timer};
  struct sigaction ours = {.sa_sigaction = on_interrupt, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  struct sigaction now;
  sigaction(SIGINT, NULL, &now);
  /* The handler is ours already, or C code has replaced Python's. */
  if (now.sa_flags & SA_SIGINFO || now.sa_handler == SIG_DFL || now.sa_handler == SIG_IGN)
    Py_RETURN_NONE;
  if (!python_action.sa_handler && timer_create(CLOCK_MONOTONIC, &event, &timer))
    return PyErr_SetFromErrno(PyExc_OSError);
  main_thread = (pthread_t)PyLong_AsUnsignedLongMask(thread_id);
  python_action = now;
  sigaction(SIGINT, &ours, NULL);
  Py_RETURN_NONE;
}

int waiting_add_to(PyObject *module) {
  static PyMethodDef functions[] = {{"watch_interrupts", watch_interrupts, METH_O}, {0}};
  return PyModule_AddFunctions(module, functions);
}
