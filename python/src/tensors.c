/* Checks what DLPack does not say about a tensor of PyTorch. It exports one whose storage has been
 * freed, or whose sign is still to be applied, like any other. In Python these checks would make a
 * small put half as slow again. */
#include "core.h"

/* These three are set once the program has imported PyTorch. */
static PyObject *tensor_type, *parameter_type, *to_dlpack;

enum { TORCH, IS_NEG, IS_CONJ, UNTYPED_STORAGE, DATA_PTR, NBYTES, NAMES };
static PyObject *names[NAMES];

static bool find_torch(void) {
  if (to_dlpack) return true;
  PyObject *torch = PyImport_GetModule(names[TORCH]);
  PyObject *nn = torch ? PyObject_GetAttrString(torch, "nn") : NULL;
  if (nn && (parameter_type = PyObject_GetAttrString(nn, "Parameter")) &&
      (tensor_type = PyObject_GetAttrString(torch, "Tensor")) && PyType_Check(tensor_type))
    to_dlpack = PyObject_GetAttrString(torch, "to_dlpack");
  Py_XDECREF(nn);
  Py_XDECREF(torch);
  PyErr_Clear(); /* It may be half imported. */
  return to_dlpack;
}

static int refuse(PyObject *name, const char *reason) {
  PyErr_Format(PyExc_TypeError, "%U cannot be shared: %s", name, reason);
  return -1;
}

/* Makes PyTorch's refusal a TypeError. */
static int refuse_as_torch_did(PyObject *name) {
  if (!PyErr_ExceptionMatches(PyExc_RuntimeError) && !PyErr_ExceptionMatches(PyExc_BufferError))
    return -1;
  PyObject *type;
  PyObject *error;
  PyObject *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  PyErr_NormalizeException(&type, &error, &traceback);
  PyErr_Format(PyExc_TypeError, "%U cannot be shared: %S", name, error);
  Py_XDECREF(type);
  Py_XDECREF(error);
  Py_XDECREF(traceback);
  return -1;
}

int tensor_recognize(operand_t *operand, PyObject *name) {
  if (!find_torch() || !PyObject_TypeCheck(operand->array, (PyTypeObject *)tensor_type)) return 0;
  operand->is_tensor = true;
  PyObject *type = (PyObject *)Py_TYPE(operand->array);
  if (type != tensor_type && type != parameter_type) return 0;
  /* This skips two microseconds of Python in Tensor.__dlpack__. */
  operand->capsule = PyObject_CallFunctionObjArgs(to_dlpack, operand->array, NULL);
  return operand->capsule ? 0 : refuse_as_torch_did(name);
}

/* Calls a method that returns a number or a truth value. False leaves an exception. */
static bool ask(PyObject *object, int method, uint64_t *answer) {
  PyObject *result = PyObject_CallMethodObjArgs(object, names[method], NULL);
  if (!result) return false;
  *answer = PyLong_AsUnsignedLongLongMask(result);
  Py_DECREF(result);
  return *answer != UINT64_MAX || !PyErr_Occurred();
}

int tensor_check(const operand_t *operand, PyObject *name) {
  uint64_t is_negated = 0;
  uint64_t is_conjugated = 0;
  if (!ask(operand->array, IS_NEG, &is_negated) ||
      (operand->dtype >> 8 == DLPACK_COMPLEX && !ask(operand->array, IS_CONJ, &is_conjugated)))
    return refuse_as_torch_did(name);
  if (is_negated || is_conjugated)
    return refuse(name, "it is negated or conjugated lazily; call resolve_neg() or resolve_conj()");
  if (!operand->nbytes) return 0;

  uint64_t start = 0;
  uint64_t size = 0;
  PyObject *storage = PyObject_CallMethodObjArgs(operand->array, names[UNTYPED_STORAGE], NULL);
  bool has_answered = storage && ask(storage, DATA_PTR, &start) && ask(storage, NBYTES, &size);
  Py_XDECREF(storage);
  if (!has_answered) return refuse_as_torch_did(name);
  uint64_t offset = (uintptr_t)operand->address - start;
  if (!start || offset > size || (uint64_t)operand->nbytes > size - offset)
    return refuse(name, "its storage has been freed, or is smaller than its shape");
  return 0;
}

int tensors_add_to(PyObject *Py_UNUSED(module)) {
  static const char *const texts[NAMES] = {"torch",           "is_neg",   "is_conj",
                                           "untyped_storage", "data_ptr", "nbytes"};
  for (int i = 0; i < NAMES; i++)
    if (!(names[i] = PyUnicode_InternFromString(texts[i]))) return -1;
  return 0;
}
