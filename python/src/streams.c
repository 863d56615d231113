/* The current streams of the program's array libraries, as quickly as they can be had. */
#include "core.h"

#include "api/bindings.h"

static PyObject *streams_name, *ready_name;

PyObject *streams_current_handles(void) {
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

bool streams_is_noted(PyObject *usage, PyObject *handle) {
  PyObject *streams = PyObject_GetAttr(usage, streams_name);
  int is_noted = streams && PyLong_Check(handle) ? PyDict_Contains(streams, handle) : -1;
  Py_XDECREF(streams);
  if (is_noted < 0) PyErr_Clear();
  return is_noted > 0 && !shmemi_capture_of(PyLong_AsVoidPtr(handle));
}

bool streams_allow_view(PyObject *usage) {
  PyObject *ready = PyObject_GetAttr(usage, ready_name);
  PyObject *handles = ready == Py_None ? streams_current_handles() : NULL;
  if (!handles) PyErr_Clear();
  bool allows = handles;
  for (Py_ssize_t i = 0; allows && i < PyTuple_Size(handles); i++)
    allows = streams_is_noted(usage, PyTuple_GetItem(handles, i));
  Py_XDECREF(handles);
  Py_XDECREF(ready);
  return allows;
}

static PyObject *current_handles(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
  return streams_current_handles();
}

int streams_add_to(PyObject *module) {
  static PyMethodDef functions[] = {{"current_handles", current_handles, METH_NOARGS}, {0}};
  streams_name = PyUnicode_InternFromString("streams");
  ready_name = PyUnicode_InternFromString("ready");
  return streams_name && ready_name ? PyModule_AddFunctions(module, functions) : -1;
}
