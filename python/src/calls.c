/* Runs Python's signal handlers, which belong to the main thread, while that thread waits in a
 * call.
 *
 * A handler may raise, but a PE cannot take back its part in a collective. So such a call runs in a
 * coroutine, and pauses for the handlers. After an exception it stays paused, with its stack
 * intact, until a later call or the process's exit completes it. */
#include "calls.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "api/bindings.h"
#include "coroutine.h"
#include "failures.h"

/* Each check takes the GIL, which a busy thread may keep for 5 ms. */
enum { CHECK_EVERY_NS = 20000000 };

/* What the main thread does in a wait. It is WAIT_ON whenever that thread runs Python. */
typedef enum { WAIT_ON, RUN_HANDLERS, GIVE_UP, PAUSE_LATER, PAUSE_NOW } action_t;

static pthread_t main_thread; /* 0 until this process first starts a job */

/* Only the main thread uses these two. */
static struct {
  action_t action;
  uint64_t since_ns;     /* 0 until it begins to wait */
  PyThreadState *thread; /* of an abortable call */
} waiting;

static struct {
  call_t call;
  uint64_t *result; /* NULL once its caller has left with an exception */
  PyObject *kept[MOST_ARGUMENTS];
  bool is_paused, awaits_program;
} pausable;

static bool is_main_thread(void) { return pthread_equal(pthread_self(), main_thread); }

static void begin_waiting(action_t action) {
  waiting.action = action;
  waiting.since_ns = 0;
}

PyThreadState *call_begin_abortable(void) {
  if (!is_main_thread()) return PyEval_SaveThread();
  begin_waiting(PyErr_Occurred() ? GIVE_UP : RUN_HANDLERS);
  return waiting.thread = PyEval_SaveThread();
}

void call_end_abortable(PyThreadState *thread) {
  if (is_main_thread()) waiting.action = WAIT_ON;
  PyEval_RestoreThread(thread);
}

static bool on_wait(uint64_t now_ns, bool awaits_program) {
  if (!is_main_thread() || waiting.action == WAIT_ON) return false;
  if (!waiting.since_ns) waiting.since_ns = now_ns;
  bool is_due = now_ns - waiting.since_ns >= CHECK_EVERY_NS;
  void *guard = failures_swap_guard(NULL); /* no failure may jump over Python's frames */
  if (waiting.action == PAUSE_NOW || (waiting.action == PAUSE_LATER && is_due)) {
    pausable.is_paused = true;
    pausable.awaits_program = awaits_program;
    coroutine_yield();
  } else if (waiting.action == RUN_HANDLERS && is_due && awaits_program) {
    call_end_abortable(waiting.thread);
    PyErr_CheckSignals();
    call_begin_abortable();
  }
  failures_swap_guard(guard);
  return waiting.action == GIVE_UP;
}

static void run_pausable_calls(void) {
  for (;;) {
    coroutine_yield();
    uint64_t result = failures_run_guarded(&pausable.call);
    if (pausable.result) *pausable.result = result;
    pausable.result = NULL;
  }
}

static void resume(action_t action) {
  pausable.is_paused = false;
  begin_waiting(action);
  coroutine_resume();
  waiting.action = WAIT_ON;
}

/* Runs the call until it pauses or ends. */
static void advance(action_t action) {
  PyThreadState *thread = PyEval_SaveThread();
  resume(action);
  PyEval_RestoreThread(thread);
  if (pausable.is_paused || !pausable.kept[0]) return;
  /* Dropping an object can run Python code, which may make the next call. */
  PyObject *kept[MOST_ARGUMENTS];
  memcpy(kept, pausable.kept, sizeof kept);
  memset(pausable.kept, 0, sizeof kept);
  for (int i = 0; i < MOST_ARGUMENTS; i++) Py_XDECREF(kept[i]);
}

bool call_finish_paused(void) {
  while (is_main_thread() && pausable.is_paused) {
    if (PyErr_CheckSignals()) return false;
    if (pausable.is_paused) advance(PAUSE_LATER); /* unless a handler's own call has finished it */
  }
  return true;
}

/* With any other status, the job ends instead. */
static void finish_at_exit(int status, void *Py_UNUSED(argument)) {
  if (status == 0 && is_main_thread() && pausable.is_paused) resume(WAIT_ON);
}

static bool run_pausable(const call_t *call, PyObject *const *objects, Py_ssize_t count,
                         uint64_t *result) {
  pausable.call = *call;
  pausable.result = result;
  advance(PAUSE_LATER);
  if (call_finish_paused()) return true;
  if (pausable.result != result) return false; /* A handler has finished it, and then raised. */
  pausable.result = NULL;
  for (Py_ssize_t i = 0; i < count && i < MOST_ARGUMENTS; i++)
    pausable.kept[i] = Py_NewRef(objects[i]);
  on_exit(finish_at_exit, NULL); /* only now, so that it runs before the library's handler */
  return false;
}

static bool run_plainly(const call_t *call, uint64_t *result) {
  PyThreadState *thread = PyEval_SaveThread();
  *result = failures_run_guarded(call);
  PyEval_RestoreThread(thread);
  return true;
}

static bool run_abortable(const call_t *call, uint64_t *result) {
  PyThreadState *thread = call_begin_abortable();
  *result = failures_run_guarded(call);
  call_end_abortable(thread);
  return !PyErr_Occurred();
}

static bool run(const call_t *call, PyObject *const *objects, Py_ssize_t count, uint64_t *result) {
  if (call->kind == CALL_IMMEDIATE || !is_main_thread()) return run_plainly(call, result);
  if (call->kind == CALL_ONE_SIDED) {
    /* The program may be polling for something that comes after the paused call. */
    if (pausable.is_paused) advance(PAUSE_NOW);
    if (pausable.is_paused ? pausable.awaits_program : !job.spans_nodes)
      return run_plainly(call, result);
  }
  if (!call_finish_paused()) return false;
  return call->kind == CALL_ABORTABLE ? run_abortable(call, result)
                                      : run_pausable(call, objects, count, result);
}

bool call_run(const call_t *call, PyObject *const *objects, Py_ssize_t count, uint64_t *result) {
  return (call->kind == CALL_IMMEDIATE || failures_check_job()) &&
         run(call, objects, count, result) && failures_check_call();
}

static void forget_parents_call(void) {
  main_thread = 0;
  waiting.action = WAIT_ON;
  memset(&pausable, 0, sizeof pausable);
}

/* set_main_thread(id), before each start. */
static PyObject *set_main_thread(PyObject *Py_UNUSED(module), PyObject *id) {
  if (!main_thread && !coroutine_create(run_pausable_calls))
    return PyErr_SetFromErrno(PyExc_OSError);
  main_thread = (pthread_t)PyLong_AsUnsignedLongMask(id);
  return Py_NewRef(Py_None);
}

static PyObject *finish_paused(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
  return call_finish_paused() ? Py_NewRef(Py_None) : NULL;
}

/* before_exit(status) does what exit would do for the job, since os._exit does not. */
static PyObject *before_exit(PyObject *Py_UNUSED(module), PyObject *arguments) {
  int status;
  if (!PyArg_ParseTuple(arguments, "i", &status)) return NULL;
  PyThreadState *thread = PyEval_SaveThread();
  finish_at_exit(status, NULL);
  shmemi_before_exit(status);
  PyEval_RestoreThread(thread);
  return Py_NewRef(Py_None);
}

int calls_add_to(PyObject *module) {
  static PyMethodDef functions[] = {{"set_main_thread", set_main_thread, METH_O},
                                    {"finish_paused", finish_paused, METH_NOARGS},
                                    {"before_exit", before_exit, METH_VARARGS},
                                    {0}};
  if (pthread_atfork(NULL, NULL, forget_parents_call)) return PyErr_NoMemory(), -1;
  shmemi_set_wait_listener(on_wait);
  shmemi_hide_callers();
  return PyModule_AddFunctions(module, functions);
}
