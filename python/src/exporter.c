/* The base class of Array: it offers contiguous memory through the buffer protocol and DLPack.
 * Every consumer holds a reference to it, and it holds the memory's owner. The cycle collector is
 * not told of that last reference, so the owner is never finalized while a view could still come
 * back. */
#include "core.h"

#include <stdlib.h>
#include <string.h>
#include <structmember.h>

typedef struct {
  PyObject ob_base;
  PyObject *owner, *layout, *usage;
  dlpack_tensor_t tensor;
  Py_ssize_t *byte_strides;
  Py_ssize_t nbytes;
  char format[4]; /* empty if the CPU cannot read the memory, or Python has no name for the type */
} exporter_t;

static PyTypeObject *exporter_type;
static PyObject *stream_name, *max_version_name;

_Static_assert(sizeof(Py_ssize_t) == sizeof(int64_t), "both protocols share one shape");

static int set_shape(exporter_t *self, PyObject *shape) {
  dlpack_tensor_t *tensor = &self->tensor;
  size_t axes = (size_t)tensor->ndim;
  tensor->shape = PyMem_Calloc(3 * axes + 1, sizeof(int64_t));
  if (!tensor->shape) return PyErr_NoMemory(), -1;
  tensor->strides = tensor->shape + axes;
  self->byte_strides = tensor->strides + axes;
  int64_t count = 1;
  for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
    tensor->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
    if (PyErr_Occurred()) return -1;
    tensor->strides[axis] = count;
    self->byte_strides[axis] = count * (tensor->bits / 8);
    count *= tensor->shape[axis];
  }
  self->nbytes = count * (tensor->bits / 8);
  return 0;
}

/* Exporter(owner, address, layout, usage), with a Layout of _arrays.py */
static int initialize(exporter_t *self, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
  PyObject *owner;
  PyObject *layout;
  PyObject *usage;
  PyObject *shape;
  PyObject *unread;
  unsigned long address;
  int dtype;
  int device_type;
  int device_id;
  const char *format;
  if (!PyArg_ParseTuple(arguments, "OkOO", &owner, &address, &layout, &usage) ||
      !PyArg_ParseTuple(layout, "O!is(ii)OOO", &PyTuple_Type, &shape, &dtype, &format, &device_type,
                        &device_id, &unread, &unread, &unread))
    return -1;
  if (self->owner) return PyErr_Format(PyExc_TypeError, "an array cannot be initialized twice"), -1;
  self->owner = Py_NewRef(owner);
  self->layout = Py_NewRef(layout);
  self->usage = Py_NewRef(usage);
  self->tensor = (dlpack_tensor_t){(void *)address,
                                   device_type,
                                   device_id,
                                   .ndim = (int32_t)PyTuple_Size(shape),
                                   .code = (uint8_t)(dtype >> 8),
                                   .bits = (uint8_t)dtype,
                                   .lanes = 1};
  memcpy(self->format, format, strnlen(format, sizeof self->format - 1));
  return set_shape(self, shape);
}

static void destroy(exporter_t *self) {
  PyTypeObject *type = Py_TYPE(&self->ob_base);
  Py_XDECREF(self->owner);
  Py_XDECREF(self->layout);
  Py_XDECREF(self->usage);
  PyMem_Free(self->tensor.shape);
  ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
  Py_DECREF(type);
}

bool exporter_describe(operand_t *operand) {
  if (!PyObject_TypeCheck(operand->array, exporter_type)) return false;
  const exporter_t *self = (exporter_t *)operand->array;
  operand->address = self->tensor.data;
  operand->nbytes = self->nbytes;
  operand->dtype = dtype_key(self->tensor.code, self->tensor.bits);
  operand->on_gpu = (char)(self->tensor.device_type != DLPACK_CPU);
  return true;
}

static int get_buffer(exporter_t *self, Py_buffer *view, int flags) {
  bool has_shape = (flags & PyBUF_ND) == PyBUF_ND;
  *view =
      (Py_buffer){.buf = self->tensor.data,
                  .len = self->nbytes,
                  .itemsize = self->tensor.bits / 8,
                  .ndim = has_shape ? self->tensor.ndim : 1,
                  .format = flags & PyBUF_FORMAT ? self->format : NULL,
                  .shape = has_shape ? self->tensor.shape : NULL,
                  .strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES ? self->byte_strides : NULL};
  if (!self->format[0] ||
      ((flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS && !PyBuffer_IsContiguous(view, 'F'))) {
    PyErr_SetString(PyExc_BufferError, "this array offers no such buffer; use from_dlpack");
    return -1;
  }
  view->obj = Py_NewRef(&self->ob_base);
  return 0;
}

/* A consumer may call this on any thread, and after the interpreter has ended. */
static void release(void *export, PyObject *exporter) {
  free(export);
  if (!Py_IsInitialized()) return;
  PyGILState_STATE state = PyGILState_Ensure();
  Py_DECREF(exporter);
  PyGILState_Release(state);
}

static void release_legacy(dlpack_legacy_t *export) { release(export, export->owner); }
static void release_versioned(dlpack_versioned_t *export) { release(export, export->owner); }

/* A capsule that still has its first name was never taken. */
static void destroy_capsule(PyObject *capsule) {
  if (PyCapsule_IsValid(capsule, DLPACK_LEGACY_CAPSULE))
    release_legacy(PyCapsule_GetPointer(capsule, DLPACK_LEGACY_CAPSULE));
  else if (PyCapsule_IsValid(capsule, DLPACK_VERSIONED_CAPSULE))
    release_versioned(PyCapsule_GetPointer(capsule, DLPACK_VERSIONED_CAPSULE));
}

static PyObject *make_capsule(exporter_t *self, dlpack_tensor_t tensor, bool is_versioned) {
  union {
    dlpack_legacy_t legacy;
    dlpack_versioned_t versioned;
  } *export = malloc(sizeof *export);
  if (!export) return PyErr_NoMemory();
  Py_INCREF(&self->ob_base);
  if (is_versioned)
    export->versioned = (dlpack_versioned_t){1, 1, self, release_versioned, 0, tensor};
  else
    export->legacy = (dlpack_legacy_t){tensor, self, release_legacy};
  PyObject *capsule = PyCapsule_New(
      export, is_versioned ? DLPACK_VERSIONED_CAPSULE : DLPACK_LEGACY_CAPSULE, destroy_capsule);
  if (!capsule) release(export, &self->ob_base);
  return capsule;
}

/* _capsule(is_versioned, device_type, device_id) */
static PyObject *export_to(exporter_t *self, PyObject *arguments) {
  dlpack_tensor_t tensor = self->tensor;
  int is_versioned;
  if (!PyArg_ParseTuple(arguments, "pii", &is_versioned, &tensor.device_type, &tensor.device_id))
    return NULL;
  return make_capsule(self, tensor, is_versioned);
}

/* Whether the options are those of a plain from_dlpack, with DLPack 1. */
static bool are_usual(PyObject *arguments, PyObject *options) {
  PyObject *version = options ? PyDict_GetItem(options, max_version_name) : NULL;
  if (PyTuple_Size(arguments) || !version || !PyTuple_Check(version) || !PyTuple_Size(version) ||
      PyDict_Size(options) != (PyDict_GetItem(options, stream_name) ? 2 : 1))
    return false;
  PyObject *major = PyTuple_GetItem(version, 0);
  return PyLong_CheckExact(major) && PyLong_AsUnsignedLongMask(major) == 1;
}

/* __dlpack__, which leaves whatever needs a decision or a note to Array._export. */
static PyObject *export_view(exporter_t *self, PyObject *arguments, PyObject *options) {
  if (self->usage && are_usual(arguments, options) &&
      (self->usage == Py_None || self->tensor.device_type == DLPACK_CPU ||
       streams_allow_view(self->usage)))
    return make_capsule(self, self->tensor, true);
  PyObject *method = PyObject_GetAttrString(&self->ob_base, "_export");
  PyObject *capsule = method ? PyObject_Call(method, arguments, options) : NULL;
  Py_XDECREF(method);
  return capsule;
}

int exporter_add_to(PyObject *module) {
  static PyMethodDef methods[] = {
      {"_capsule", AS_METHOD(export_to), METH_VARARGS},
      {"__dlpack__", AS_METHOD(export_view), METH_VARARGS | METH_KEYWORDS},
      {0}};
  static PyMemberDef members[] = {{"address", T_ULONG, offsetof(exporter_t, tensor.data), READONLY},
                                  {"_layout", T_OBJECT_EX, offsetof(exporter_t, layout), READONLY},
                                  {"_usage", T_OBJECT_EX, offsetof(exporter_t, usage), READONLY},
                                  {0}};
  static PyType_Slot slots[] = {{Py_tp_members, members}, {Py_tp_init, initialize},
                                {Py_tp_dealloc, destroy}, {Py_bf_getbuffer, get_buffer},
                                {Py_tp_methods, methods}, {0}};
  static PyType_Spec spec = {"slabshmem._core.Exporter", sizeof(exporter_t), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
  stream_name = PyUnicode_InternFromString("stream");
  max_version_name = PyUnicode_InternFromString("max_version");
  if (!stream_name || !max_version_name) return -1;
  exporter_type = (PyTypeObject *)PyType_FromSpec(&spec);
  return exporter_type ? PyModule_AddType(module, exporter_type) : -1;
}
