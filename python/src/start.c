/* Starts a job through an allgather that is written in Python. */
#include "core.h"

#include <shmemx.h>
#include <string.h>

typedef struct {
  PyObject *function; /* takes this PE's bytes, and returns those of all PEs */
  int npes;
  PyThreadState *thread;
} gathering_t;

/* An exception stays set, for init_allgather to raise. */
static int gather(void *context, const void *own, void *all, size_t size) {
  gathering_t *gathering = context;
  size_t total = size * (size_t)gathering->npes;
  waiting_end(gathering->thread);
  PyObject *bytes = PyErr_Occurred()
                        ? NULL
                        : PyObject_CallFunction(gathering->function, "y#", own, (Py_ssize_t)size);
  if (bytes && PyBytes_Size(bytes) == (Py_ssize_t)total)
    memcpy(all, PyBytes_AsString(bytes), total);
  else if (!PyErr_Occurred())
    PyErr_SetString(PyExc_ValueError, "the processes do not agree on the size of the job");
  Py_XDECREF(bytes);
  bool has_failed = PyErr_Occurred();
  gathering->thread = waiting_begin();
  return has_failed;
}

/* init_allgather(function, pe, npes) returns the library's status. */
static PyObject *init_allgather(PyObject *Py_UNUSED(module), PyObject *arguments) {
  gathering_t gathering;
  int pe;
  if (!PyArg_ParseTuple(arguments, "Oii", &gathering.function, &pe, &gathering.npes)) return NULL;
  gathering.thread = waiting_begin();
  int status = shmemx_init_allgather(gather, &gathering, pe, gathering.npes);
  waiting_end(gathering.thread);
  return PyErr_Occurred() ? NULL : PyLong_FromLong(status);
}

int start_add_to(PyObject *module) {
  static PyMethodDef functions[] = {{"init_allgather", init_allgather, METH_VARARGS}, {0}};
  return PyModule_AddFunctions(module, functions);
}
