#include "failures.h"

#include <setjmp.h>
#include <string.h>

#include "api/bindings.h"

static PyObject *job_error;
static _Thread_local struct {
  jmp_buf *guard;
  bool has_escaped;
} own;

void *failures_swap_guard(void *guard) {
  void *former = own.guard;
  own.guard = guard;
  return former;
}

static void escape(void) {
  jmp_buf *guard = failures_swap_guard(NULL);
  own.has_escaped = true;
  if (guard) _longjmp(*guard, 1);
}

uint64_t failures_run_guarded(const call_t *call) {
  jmp_buf guard;
  if (_setjmp(guard)) return 0;
  own.guard = &guard;
  uint64_t result = call->function(call->words);
  own.guard = NULL;
  return result;
}

bool failures_check_job(void) {
  const char *line = shmemi_job_failure();
  if (!line) return true;
  PyObject *text = PyUnicode_DecodeUTF8(line, (Py_ssize_t)strcspn(line, "\n"), "replace");
  if (text) PyErr_SetObject(job_error, text);
  Py_XDECREF(text);
  return false;
}

bool failures_check_call(void) {
  if (!own.has_escaped) return true;
  own.has_escaped = false;
  return failures_check_job();
}

static PyObject *survive_failures(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
  shmemi_survive_failures(escape);
  return Py_NewRef(Py_None);
}

static PyObject *check_job(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
  return failures_check_job() ? Py_NewRef(Py_None) : NULL;
}

int failures_add_to(PyObject *module) {
  static PyMethodDef functions[] = {{"survive_failures", survive_failures, METH_NOARGS},
                                    {"check_job", check_job, METH_NOARGS},
                                    {0}};
  job_error = PyErr_NewException("slabshmem._core.JobError", PyExc_RuntimeError, NULL);
  if (!job_error || PyModule_AddObjectRef(module, "JobError", job_error)) return -1;
  return PyModule_AddFunctions(module, functions);
}
