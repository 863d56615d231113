/* A short way to the memory and the current stream of CuPy's arrays. */
#include "core.h"

/* Set once the program has imported it. */
static PyObject *array_type, *get_current_stream;

static PyObject *cupy_name, *dlpack_name, *ptr_name, *no_arguments, *unordered;

void cupy_find(void) {
  if (array_type) return;
  PyObject *cupy = PyDict_GetItem(PyImport_GetModuleDict(), cupy_name);
  if (!cupy) return;
  if (!get_current_stream) get_current_stream = import_from("cupy.cuda", "get_current_stream");
  if (get_current_stream) array_type = import_from("cupy", "ndarray");
  PyErr_Clear(); /* It may be half imported. */
}

bool cupy_recognize(operand_t *operand) {
  if ((PyObject *)Py_TYPE(operand->array) != array_type) return false;
  PyObject *export = PyObject_GetAttr(operand->array, dlpack_name);
  operand->holder = export ? PyObject_Call(export, no_arguments, unordered) : NULL;
  Py_XDECREF(export);
  if (!operand->holder) PyErr_Clear(); /* The long way explains it. */
  operand->is_cupy = operand->holder;
  return operand->is_cupy;
}

PyObject *cupy_current_stream(void) {
  cupy_find();
  if (!array_type) return Py_NewRef(Py_None);
  PyObject *stream = PyObject_CallNoArgs(get_current_stream);
  PyObject *handle = stream ? PyObject_GetAttr(stream, ptr_name) : NULL;
  Py_XDECREF(stream);
  return handle;
}

int cupy_add_to(PyObject *Py_UNUSED(module)) {
  cupy_name = PyUnicode_InternFromString("cupy");
  dlpack_name = PyUnicode_InternFromString("__dlpack__");
  ptr_name = PyUnicode_InternFromString("ptr");
  no_arguments = PyTuple_New(0);
  unordered = Py_BuildValue("{si}", "stream", -1); /* The operation goes on the array's stream. */
  return cupy_name && dlpack_name && ptr_name && no_arguments && unordered ? 0 : -1;
}
