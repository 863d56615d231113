/* The current streams of the program's array libraries, as quickly as they can be had. */
#include "core.h"

/* current_handles() gives those of current_streams in _streams.py, each once. */
static PyObject *current_handles(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
  PyObject *of_torch = torch_current_stream(-1);
  PyObject *of_cupy = of_torch ? cupy_current_stream() : NULL;
  PyObject *handles = NULL;
  if (of_cupy && of_torch == Py_None)
    handles = PyTuple_Pack(of_cupy != Py_None, of_cupy);
  else if (of_cupy) {
    bool differs = of_cupy != Py_None && PyLong_AsVoidPtr(of_cupy) != PyLong_AsVoidPtr(of_torch);
    handles = PyTuple_Pack(differs ? 2 : 1, of_torch, of_cupy);
  }
  Py_XDECREF(of_cupy);
  Py_XDECREF(of_torch);
  return handles;
}

int streams_add_to(PyObject *module) {
  static PyMethodDef functions[] = {{"current_handles", current_handles, METH_NOARGS}, {0}};
  return PyModule_AddFunctions(module, functions);
}
