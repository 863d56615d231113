/* The usual put or get, between matching host arrays, in one call. Every step in Python would cost
 * more than a small copy does. */
#include "core.h"

#include <shmem.h>

#include "calls.h"

static PyObject *dest_name, *source_name;

static uint64_t put(const uint64_t *words) {
  shmem_putmem((void *)words[0], (void *)words[1], words[2], (int)words[3]);
  return 0;
}

static uint64_t get(const uint64_t *words) {
  shmem_getmem((void *)words[0], (void *)words[1], words[2], (int)words[3]);
  return 0;
}

static PyObject *copy_or_describe(operand_t *dest, operand_t *source, PyObject *number, bool is_put,
                                  bool has_stream) {
  if (has_stream || dest->on_gpu || source->on_gpu || dest->dtype != source->dtype ||
      dest->nbytes != source->nbytes)
    return PyTuple_Pack(2, dest, source);
  uint64_t pe = (uint64_t)PyLong_AsLong(number); /* which operand_read has checked */
  if (dest->is_tensor && (!is_put || pe == (uint64_t)job.pe) && tensor_note_write(dest->array))
    return NULL;
  call_t call = {
      CALL_ONE_SIDED,
      is_put ? put : get,
      {(uintptr_t)dest->address, (uintptr_t)source->address, (uint64_t)dest->nbytes, pe}};
  PyObject *operands[] = {&dest->ob_base, &source->ob_base};
  uint64_t unused;
  return call_run(&call, operands, 2, &unused) ? Py_NewRef(Py_None) : NULL;
}

/* try_copy(dest, source, pe, is_put, stream) gives None if it has made the copy, and otherwise the
 * operands of dest and source. */
static PyObject *try_copy(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                          Py_ssize_t count) {
  if (count != 5) return PyErr_Format(PyExc_TypeError, "bad call of try_copy");
  PyObject *pe = PyNumber_Index(arguments[2]);
  bool is_put = arguments[3] == Py_True;
  operand_t *dest =
      pe ? operand_read(dest_name, arguments[0], true, is_put ? pe : NULL, arguments[4]) : NULL;
  operand_t *source =
      dest ? operand_read(source_name, arguments[1], false, is_put ? NULL : pe, arguments[4])
           : NULL;
  PyObject *result =
      source ? copy_or_describe(dest, source, pe, is_put, arguments[4] != Py_None) : NULL;
  Py_XDECREF((PyObject *)source);
  Py_XDECREF((PyObject *)dest);
  Py_XDECREF(pe);
  return result;
}

int copies_add_to(PyObject *module) {
  static PyMethodDef functions[] = {{"try_copy", AS_METHOD(try_copy), METH_FASTCALL}, {0}};
  dest_name = PyUnicode_FromString("dest");
  source_name = PyUnicode_FromString("source");
  return dest_name && source_name ? PyModule_AddFunctions(module, functions) : -1;
}
