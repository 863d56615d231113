/* Checks what DLPack does not say about a tensor of PyTorch. It exports one whose storage has been
 * freed, or whose sign is still to be applied, like any other. In Python these checks would make a
 * small put half as slow again. */
#include "core.h"

enum {
  TENSOR,
  PARAMETER,
  TO_DLPACK,
  IS_NEG,
  IS_CONJ,
  STORAGE_OF,
  DATA_PTR,
  NBYTES,
  INCREMENT_VERSION,
  PARTS
};

/* The parts of PyTorch that are used here. Methods too are looked up only once. */
static const char *const PATHS[PARTS][3] = {
    [TENSOR] = {"Tensor"},
    [PARAMETER] = {"nn", "Parameter"},
    [TO_DLPACK] = {"to_dlpack"},
    [IS_NEG] = {"Tensor", "is_neg"},
    [IS_CONJ] = {"Tensor", "is_conj"},
    [STORAGE_OF] = {"Tensor", "untyped_storage"},
    [DATA_PTR] = {"UntypedStorage", "data_ptr"},
    [NBYTES] = {"UntypedStorage", "nbytes"},
    [INCREMENT_VERSION] = {"autograd", "graph", "increment_version"}};

/* Shorter ways, which only some releases or builds have. */
static const char *const EXCHANGE_PATH[3] = {"Tensor", "__dlpack_c_exchange_api__"};
static const char *const INCREMENT_VERSIONS_PATH[3] = {"_C", "_increment_version"};
static const char *const RAW_STREAM_PATH[3] = {"_C", "_cuda_getCurrentRawStream"};
static const char *const HAS_GPU_PATH[3] = {"cuda", "is_initialized"};
static const dlpack_exchange_t *exchange;
static PyObject *increment_versions, *raw_stream, *is_gpu_initialized;

static PyObject *torch[PARTS]; /* set in order, once the program has imported it */
static PyObject *torch_name, *requires_grad_name;
static PyObject *cut_history; /* the function of that name in _autograd.py */

static PyObject *find_part(const char *const path[3]) {
  PyObject *part = PyImport_GetModule(torch_name);
  for (int i = 0; part && i < 3 && path[i]; i++) {
    PyObject *owner = part;
    part = PyObject_GetAttrString(owner, path[i]);
    Py_DECREF(owner);
  }
  PyErr_Clear(); /* It may be half imported. */
  return part;
}

static void find_shorter_ways(void) {
  raw_stream = find_part(RAW_STREAM_PATH);
  is_gpu_initialized = find_part(HAS_GPU_PATH);
  PyObject *capsule = find_part(EXCHANGE_PATH);
  if (PyCapsule_IsValid(capsule, DLPACK_EXCHANGE_CAPSULE)) {
    const dlpack_exchange_t *table = PyCapsule_GetPointer(capsule, DLPACK_EXCHANGE_CAPSULE);
    if (table->major == 1 && table->describe) exchange = table;
    /* In releases much older than the table, this takes one tensor instead of several. */
    increment_versions = find_part(INCREMENT_VERSIONS_PATH);
  }
  Py_XDECREF(capsule);
}

/* Only a write needs the last part, so tensors are checked even where it is missing. */
static bool find_torch(void) {
  if (torch[PARTS - 1]) return true;
  for (int i = 0; i < PARTS; i++)
    if (!torch[i] && !(torch[i] = find_part(PATHS[i]))) return i == INCREMENT_VERSION;
  find_shorter_ways();
  return true;
}

static PyObject *call(int part, PyObject *argument) {
  return PyObject_CallFunctionObjArgs(torch[part], argument, NULL);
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

int tensor_recognize(operand_t *operand, PyObject *name, dlpack_tensor_t *description) {
  if (!find_torch() || !PyType_Check(torch[TENSOR]) ||
      !PyObject_TypeCheck(operand->array, (PyTypeObject *)torch[TENSOR]))
    return 0;
  operand->is_tensor = true;
  PyObject *type = (PyObject *)Py_TYPE(operand->array);
  if (type != torch[TENSOR] && type != torch[PARAMETER]) return 0;
  if (exchange && !exchange->describe(operand->array, description)) return 1;
  PyErr_Clear(); /* The table's message holds a backtrace, and the next one is plain. */
  /* This skips two microseconds of Python in Tensor.__dlpack__. */
  operand->holder = call(TO_DLPACK, operand->array);
  return operand->holder ? 0 : refuse_as_torch_did(name);
}

/* Calls a method that returns a number or a truth value. False leaves an exception. */
static bool ask(PyObject *object, int method, uint64_t *answer) {
  PyObject *result = call(method, object);
  if (!result) return false;
  *answer = PyLong_AsUnsignedLongLongMask(result);
  Py_DECREF(result);
  return *answer != UINT64_MAX || !PyErr_Occurred();
}

int tensor_check(operand_t *operand, PyObject *name) {
  uint64_t is_negated = 0;
  uint64_t is_conjugated = 0;
  if (!ask(operand->array, IS_NEG, &is_negated) ||
      (operand->dtype >> 8 == DLPACK_COMPLEX && !ask(operand->array, IS_CONJ, &is_conjugated)))
    return refuse_as_torch_did(name);
  if (is_negated || is_conjugated)
    return refuse(name, "it is negated or conjugated lazily; call resolve_neg() or resolve_conj()");
  /* PyTorch cannot resize a view of a block, so its storage needs no check. */
  if (!operand->nbytes || block_holds(operand->address, (size_t)operand->nbytes)) return 0;

  uint64_t start = 0;
  uint64_t size = 0;
  PyObject *storage = call(STORAGE_OF, operand->array);
  bool has_answered = storage && ask(storage, DATA_PTR, &start) && ask(storage, NBYTES, &size);
  if (operand->holder)
    Py_XDECREF(storage);
  else
    operand->holder = storage;
  if (!has_answered) return refuse_as_torch_did(name);
  uint64_t offset = (uintptr_t)operand->address - start;
  if (!start || offset > size || (uint64_t)operand->nbytes > size - offset)
    return refuse(name, "its storage has been freed, or is smaller than its shape");
  return 0;
}

PyObject *torch_current_stream(int device) {
  static bool uses_gpu;
  if (!uses_gpu) {
    if (!find_torch() || !raw_stream || !is_gpu_initialized) return Py_NewRef(Py_None);
    PyObject *answer = PyObject_CallNoArgs(is_gpu_initialized);
    if (!answer) return NULL;
    uses_gpu = answer == Py_True;
    Py_DECREF(answer);
    if (!uses_gpu) return Py_NewRef(Py_None);
  }
  PyObject *number = PyLong_FromLong(device);
  PyObject *stream = number ? PyObject_CallFunctionObjArgs(raw_stream, number, NULL) : NULL;
  Py_XDECREF(number);
  return stream;
}

static PyObject *increment_version(PyObject *tensor) {
  if (!increment_versions) return call(INCREMENT_VERSION, tensor);
  PyObject *tensors = PyTuple_Pack(1, tensor);
  PyObject *result =
      tensors ? PyObject_CallFunctionObjArgs(increment_versions, tensors, NULL) : NULL;
  Py_XDECREF(tensors);
  return result;
}

int tensor_note_write(PyObject *tensor) {
  if (!torch[INCREMENT_VERSION])
    return PyErr_Format(PyExc_RuntimeError, "this PyTorch has no increment_version; upgrade it"),
           -1;
  PyObject *result = increment_version(tensor);
  if (!result) return -1;
  Py_DECREF(result);
  result = PyObject_GetAttr(tensor, requires_grad_name);
  if (result == Py_True) {
    Py_DECREF(result);
    result = PyObject_CallFunctionObjArgs(cut_history, tensor, NULL);
  }
  if (!result) return -1;
  Py_DECREF(result);
  return 0;
}

int tensors_add_to(PyObject *Py_UNUSED(module)) {
  torch_name = PyUnicode_InternFromString("torch");
  requires_grad_name = PyUnicode_InternFromString("requires_grad");
  if (!torch_name || !requires_grad_name) return -1;
  cut_history = import_from("slabshmem._autograd", "cut_history");
  return cut_history ? 0 : -1;
}
