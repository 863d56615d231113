/* Reads an array argument through the buffer protocol or DLPack, and checks it. The library ends
 * the job over a bad argument, so each one must raise an exception here first. */
#include "core.h"

#include <shmem.h>
#include <string.h>
#include <structmember.h>

#define NOT_RUNNING "slabshmem is not running in this process; call slabshmem.init() first"

PyTypeObject *operand_type;
static PyObject *capsule_of; /* the function of that name in _dlpack.py */

static int refuse(PyObject *error, PyObject *name, const char *problem) {
  PyErr_Format(error, "%U %s", name, problem);
  return -1;
}

/* The DLPack code for a format of the struct module, or -1. */
static int code_of_format(const char *format) {
  if (*format && strchr("@=<", *format)) format++;
  if (strcmp(format, "Zf") == 0 || strcmp(format, "Zd") == 0) return DLPACK_COMPLEX;
  if (!format[0] || format[1]) return -1;
  if (strchr("bhilqn", *format)) return DLPACK_INT;
  if (strchr("BHILQN", *format)) return DLPACK_UINT;
  if (strchr("efd", *format)) return DLPACK_FLOAT;
  return *format == '?' ? DLPACK_BOOL : -1;
}

static int read_buffer(operand_t *self, PyObject *name, bool is_written) {
  const Py_buffer *view = &self->view;
  int code = code_of_format(view->format ? view->format : "B");
  if (code < 0) return refuse(PyExc_TypeError, name, "has a dtype that slabshmem does not know");
  if (!PyBuffer_IsContiguous(view, 'C')) return refuse(PyExc_ValueError, name, "is not contiguous");
  if (is_written && view->readonly)
    return refuse(PyExc_ValueError, name,
                  "is read-only; for one element, pass a slice like x[0:1]");
  self->address = view->buf;
  self->nbytes = view->len;
  self->dtype = dtype_key(code, (int)view->itemsize * 8);
  return 0;
}

static int read_tensor(operand_t *self, PyObject *name, const dlpack_tensor_t *tensor) {
  int device = tensor->device_type;
  self->device = tensor->device_id;
  self->on_gpu =
      (char)(device != DLPACK_CPU && device != DLPACK_CUDA_PINNED && device != DLPACK_ROCM_PINNED);
  if (self->on_gpu && device != GPU_DEVICE_TYPE &&
      (device != DLPACK_CUDA_MANAGED || GPU_DEVICE_TYPE != DLPACK_CUDA))
    return refuse(PyExc_ValueError, name,
                  "is on a kind of device that this build does not support");
  if (tensor->lanes != 1 || !tensor->bits || tensor->bits % 8)
    return refuse(PyExc_TypeError, name, "has a dtype that slabshmem does not know");

  int64_t count = 1;
  bool is_contiguous = true;
  bool is_valid = tensor->ndim == 0 || (tensor->ndim > 0 && tensor->shape);
  for (int axis = tensor->ndim - 1; is_valid && axis >= 0; axis--) {
    if (tensor->strides && tensor->shape[axis] > 1 && tensor->strides[axis] != count)
      is_contiguous = false;
    is_valid =
        tensor->shape[axis] >= 0 && !__builtin_mul_overflow(count, tensor->shape[axis], &count);
  }
  if (!is_valid || __builtin_mul_overflow(count, tensor->bits / 8, &self->nbytes))
    return refuse(PyExc_ValueError, name, "has an invalid shape");
  if (count && !is_contiguous) return refuse(PyExc_ValueError, name, "is not contiguous");
  self->address = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
  self->dtype = dtype_key(tensor->code, tensor->bits);
  return 0;
}

/* The capsule keeps its name, so its own destructor releases the array. */
static int read_capsule(operand_t *self, PyObject *name, bool is_written) {
  if (PyCapsule_IsValid(self->holder, DLPACK_LEGACY_CAPSULE)) {
    const dlpack_legacy_t *legacy = PyCapsule_GetPointer(self->holder, DLPACK_LEGACY_CAPSULE);
    return read_tensor(self, name, &legacy->tensor);
  }
  const dlpack_versioned_t *held =
      PyCapsule_IsValid(self->holder, DLPACK_VERSIONED_CAPSULE)
          ? PyCapsule_GetPointer(self->holder, DLPACK_VERSIONED_CAPSULE)
          : NULL;
  if (!held || held->major != 1)
    return refuse(PyExc_TypeError, name,
                  "cannot be shared: it gives no fresh capsule of DLPack 0 or 1");
  if (is_written && held->flags & DLPACK_READ_ONLY)
    return refuse(PyExc_ValueError, name, "is read-only");
  if (is_written && held->flags & DLPACK_COPIED)
    return refuse(PyExc_ValueError, name, "shares only a copy of itself, so it cannot be written");
  return read_tensor(self, name, &held->tensor);
}

static int read_array(operand_t *self, PyObject *name, bool is_written, PyObject *stream) {
  if (exporter_describe(self)) return 0;
  if (cupy_recognize(self)) return read_capsule(self, name, is_written);
  if (PyObject_CheckBuffer(self->array)) {
    if (!PyObject_GetBuffer(self->array, &self->view, PyBUF_RECORDS_RO))
      return read_buffer(self, name, is_written);
    PyErr_Clear(); /* CuPy's arrays refuse this way, and offer DLPack. */
  }
  dlpack_tensor_t description;
  int is_described = tensor_recognize(self, name, &description);
  if (is_described)
    return is_described < 0 || read_tensor(self, name, &description) ? -1
                                                                     : tensor_check(self, name);
  if (!self->is_tensor) cupy_find();
  if (!self->holder)
    self->holder = PyObject_CallFunctionObjArgs(capsule_of, name, self->array,
                                                is_written ? Py_True : Py_False, stream, NULL);
  if (!self->holder || read_capsule(self, name, is_written)) return -1;
  return self->is_tensor ? tensor_check(self, name) : 0;
}

static int require_symmetric(const operand_t *self, PyObject *name, PyObject *number) {
  int overflow;
  long pe = PyLong_AsLongAndOverflow(number, &overflow);
  if (pe == -1 && PyErr_Occurred()) return -1;
  if (pe < 0 || pe >= job.npes) {
    PyErr_Format(PyExc_ValueError, "there is no PE %S; the PEs are 0 to %ld", number, job.npes - 1);
    return -1;
  }
  if (!self->nbytes || (shmem_addr_accessible(self->address, (int)pe) &&
                        shmem_addr_accessible(self->address + self->nbytes - 1, (int)pe)))
    return 0;
  PyErr_Format(PyExc_ValueError,
               "%U is not symmetric: it lies in no heap that PE %d shares with PE %ld", name,
               shmem_my_pe(), pe);
  return -1;
}

int operand_require_symmetric(const operand_t *self, PyObject *name, PyObject *pes) {
  if (!PyTuple_CheckExact(pes)) return require_symmetric(self, name, pes);
  for (Py_ssize_t i = PyTuple_Size(pes); i--;)
    if (require_symmetric(self, name, PyTuple_GetItem(pes, i))) return -1;
  return 0;
}

operand_t *operand_read(PyObject *name, PyObject *array, bool is_written, PyObject *pes,
                        PyObject *stream) {
  if (!job.npes) return (operand_t *)PyErr_Format(PyExc_RuntimeError, NOT_RUNNING);
  operand_t *self = (operand_t *)PyType_GenericAlloc(operand_type, 0);
  if (!self) return NULL;
  self->array = Py_NewRef(array);
  self->device = -1;
  int status = read_array(self, name, is_written, stream);
  if (!status && self->nbytes && !self->address)
    status = refuse(PyExc_TypeError, name, "cannot be shared: it has no memory");
  if (!status && pes) status = operand_require_symmetric(self, name, pes);
  if (status) Py_CLEAR(self);
  return self;
}

/* operand(name, array, is_written[, pes[, stream]]) */
static PyObject *make_operand(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                              Py_ssize_t count) {
  if (count < 3 || !PyUnicode_Check(arguments[0]))
    return PyErr_Format(PyExc_TypeError, "bad call of operand");
  return (PyObject *)operand_read(arguments[0], arguments[1], arguments[2] == Py_True,
                                  count > 3 ? arguments[3] : NULL,
                                  count > 4 ? arguments[4] : Py_None);
}

static void destroy(operand_t *self) {
  PyBuffer_Release(&self->view);
  Py_XDECREF(self->holder);
  Py_XDECREF(self->array);
  PyObject_Free(self);
  Py_DECREF(operand_type);
}

int operand_add_to(PyObject *module) {
  static PyMemberDef members[] = {{"array", T_OBJECT, offsetof(operand_t, array), READONLY},
                                  {"address", T_ULONG, offsetof(operand_t, address), READONLY},
                                  {"nbytes", T_PYSSIZET, offsetof(operand_t, nbytes), READONLY},
                                  {"dtype", T_INT, offsetof(operand_t, dtype), READONLY},
                                  {"device", T_INT, offsetof(operand_t, device), READONLY},
                                  {"on_gpu", T_BOOL, offsetof(operand_t, on_gpu), READONLY},
                                  {"is_tensor", T_BOOL, offsetof(operand_t, is_tensor), READONLY},
                                  {0}};
  static PyType_Slot slots[] = {{Py_tp_dealloc, destroy}, {Py_tp_members, members}, {0}};
  static PyType_Spec spec = {"slabshmem._core.Operand", sizeof(operand_t), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  static PyMethodDef functions[] = {{"operand", AS_METHOD(make_operand), METH_FASTCALL}, {0}};
  capsule_of = import_from("slabshmem._dlpack", "capsule_of");
  if (!capsule_of) return -1;
  operand_type = (PyTypeObject *)PyType_FromSpec(&spec);
  if (!operand_type || PyModule_AddType(module, operand_type)) return -1;
  if (PyModule_AddStringConstant(module, "NOT_RUNNING", NOT_RUNNING)) return -1;
  return PyModule_AddFunctions(module, functions);
}
