/* The C half of the Python package: what must be fast, or what Python cannot express. */
#ifndef PYTHON_CORE_H
#define PYTHON_CORE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>

#include "dlpack.h"

/* An array argument, of any library, that has passed the checks. */
typedef struct {
  PyObject ob_base;
  PyObject *array;
  /* One of these holds another library's memory, even if its array is later pointed elsewhere. */
  Py_buffer view;
  PyObject *capsule;
  char *address;
  Py_ssize_t nbytes;
  int dtype; /* as dtype_key gives it */
  char on_gpu;
} operand_t;

/* Python's table of types has the same keys. */
static inline int dtype_key(int code, int bits) { return code << 8 | bits; }

extern PyTypeObject *operand_type;

/* Fills in an operand whose array is one of the package's own. Returns whether it is. */
bool exporter_describe(operand_t *operand);

/* Reads and checks an argument. pes is NULL, or a PE or a tuple of PEs on which it must be
 * symmetric. NULL leaves an exception. */
operand_t *operand_read(PyObject *name, PyObject *array, bool is_written, PyObject *pes);

/* Each adds the names of its file to the module, and returns 0 or -1. */
int operand_add_to(PyObject *module);
int exporter_add_to(PyObject *module);
int copies_add_to(PyObject *module);
int routines_add_to(PyObject *module);
int start_add_to(PyObject *module);
int waiting_add_to(PyObject *module);

/* Around every call of the library: other Python threads run, and Ctrl-C can end the process. */
PyThreadState *waiting_begin(void);
void waiting_end(PyThreadState *thread);

/* Python's tables hold functions of several signatures in one field. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

#endif
