/* Starts a job through an allgather that is written in Python, and records the job's shape. */
#include "core.h"

#include <shmemx.h>
#include <string.h>

#include "calls.h"

job_t job;

typedef struct {
  PyObject *function; /* takes this PE's bytes, and returns those of all PEs */
  int npes;
  PyThreadState *thread;
} gathering_t;

/* An exception stays set, for init_allgather to raise. */
static int gather(void *context, const void *own, void *all, size_t size) {
  gathering_t *gathering = context;
  size_t total = size * (size_t)gathering->npes;
  call_end_abortable(gathering->thread);
  PyObject *part = PyErr_Occurred() ? NULL : PyBytes_FromStringAndSize(own, (Py_ssize_t)size);
  PyObject *bytes = part ? PyObject_CallFunctionObjArgs(gathering->function, part, NULL) : NULL;
  Py_XDECREF(part);
  if (bytes && PyBytes_Size(bytes) == (Py_ssize_t)total)
    memcpy(all, PyBytes_AsString(bytes), total);
  else if (!PyErr_Occurred())
    PyErr_SetString(PyExc_ValueError, "the processes do not agree on the size of the job");
  Py_XDECREF(bytes);
  bool has_failed = PyErr_Occurred();
  gathering->thread = call_begin_abortable();
  return has_failed;
}

/* init_allgather(function, pe, npes) returns the library's status. */
static PyObject *init_allgather(PyObject *Py_UNUSED(module), PyObject *arguments) {
  gathering_t gathering;
  int pe;
  if (!PyArg_ParseTuple(arguments, "Oii", &gathering.function, &pe, &gathering.npes)) return NULL;
  if (!call_finish_paused()) return NULL;
  gathering.thread = call_begin_abortable();
  int status = shmemx_init_allgather(gather, &gathering, pe, gathering.npes);
  call_end_abortable(gathering.thread);
  return PyErr_Occurred() ? NULL : PyLong_FromLong(status);
}

/* set_job(pe, npes, spans_nodes, state) */
static PyObject *set_job(PyObject *Py_UNUSED(module), PyObject *arguments) {
  int spans_nodes;
  PyObject *state;
  if (!PyArg_ParseTuple(arguments, "llpO", &job.pe, &job.npes, &spans_nodes, &state)) return NULL;
  job.spans_nodes = spans_nodes;
  PyObject *old = job.state;
  job.state = state == Py_None ? NULL : Py_NewRef(state);
  Py_XDECREF(old);
  return Py_NewRef(Py_None);
}

int start_add_to(PyObject *module) {
  static PyMethodDef functions[] = {
      {"init_allgather", init_allgather, METH_VARARGS}, {"set_job", set_job, METH_VARARGS}, {0}};
  return PyModule_AddFunctions(module, functions);
}
