/* The C half of the Python package: what must be fast, or what Python cannot express. */
#ifndef PYTHON_CORE_H
#define PYTHON_CORE_H

#include <Python.h>
#include <stdbool.h>

#include "dlpack.h"

/* The module must run on Python 3.11, whichever release built it. The headers of 3.12 take these
 * objects to be immortal, and those of 3.13 give formats with # a meaning that 3.11 refuses. So use
 * neither. */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED

typedef struct {
  long pe, npes; /* npes is 0 outside a job */
  bool spans_nodes;
  PyObject *state; /* the Job of _state.py, or NULL */
} job_t;

extern job_t job;

/* An array argument, of any library, that has passed the checks. */
typedef struct {
  PyObject ob_base;
  PyObject *array;
  /* One of these holds another library's memory, even if its array is later pointed elsewhere. */
  Py_buffer view;
  PyObject *holder; /* a capsule of DLPack, or a tensor's storage */
  char *address;
  Py_ssize_t nbytes;
  int dtype;  /* as dtype_key gives it */
  int device; /* the number of its GPU, or -1 if DLPack has not said */
  char on_gpu;
  char is_tensor; /* of PyTorch */
  bool is_cupy;
} operand_t;

/* Python's table of types has the same keys. */
static inline int dtype_key(int code, int bits) { return code << 8 | bits; }
static inline size_t dtype_size(int key) { return (size_t)(key & 0xff) / 8; }

extern PyTypeObject *operand_type;

/* Fills in an operand whose array is one of the package's own. Returns whether it is. */
bool exporter_describe(operand_t *operand);

/* Reads and checks an argument. pes is NULL, or a PE or a tuple of PEs on which it must be
 * symmetric. stream is the call's argument of that name. NULL leaves an exception. */
operand_t *operand_read(PyObject *name, PyObject *array, bool is_written, PyObject *pes,
                        PyObject *stream);

/* pes is a PE or a tuple of PEs. Returns 0 or -1. */
int operand_require_symmetric(const operand_t *operand, PyObject *name, PyObject *pes);

/* Sets is_tensor. For a plain tensor or parameter, it fills in the description and returns 1, or
 * takes a capsule. Otherwise it returns 0 or -1. */
int tensor_recognize(operand_t *operand, PyObject *name, dlpack_tensor_t *description);

/* Checks that the operand's bytes exist, and are the tensor's values, and holds them. 0 or -1. */
int tensor_check(operand_t *operand, PyObject *name);

/* The handle of PyTorch's current stream on a GPU, or with -1 on the current one. None if it has
 * not used a GPU. NULL leaves an exception. */
PyObject *torch_current_stream(int device);

/* note_write of _autograd.py, for an operand's tensor. Returns 0 or -1. */
int tensor_note_write(PyObject *tensor);

/* Looks for CuPy among the imported modules, for the next function to know its arrays. */
void cupy_find(void);

/* Returns whether it has taken the capsule of a plain array of CuPy. */
bool cupy_recognize(operand_t *operand);

/* The handle of CuPy's current stream, or None if it is not imported. NULL leaves an exception. */
PyObject *cupy_current_stream(void);

/* The handles of current_streams in _streams.py, each once. NULL leaves an exception. */
PyObject *streams_current_handles(void);

/* Whether a Usage knows of a stream, and no graph is being captured there that it must know of. */
bool streams_is_noted(PyObject *usage, PyObject *handle);

/* Whether that is so for the current streams, and the memory is ready for any other. */
bool streams_allow_view(PyObject *usage);

/* The Usage of the block or slab around the address, borrowed, or NULL. */
PyObject *usage_at(const void *address);

/* Whether these bytes lie in one block, and so in no slab. */
bool block_holds(const void *address, size_t size);

/* A function of the package's Python half. NULL leaves an exception. */
PyObject *import_from(const char *module, const char *name);

/* Each adds the names of its file to the module, and returns 0 or -1. */
int operand_add_to(PyObject *module);
int tensors_add_to(PyObject *module);
int cupy_add_to(PyObject *module);
int exporter_add_to(PyObject *module);
int copies_add_to(PyObject *module);
int collectives_add_to(PyObject *module);
int streams_add_to(PyObject *module);
int reuse_add_to(PyObject *module);
int spans_add_to(PyObject *module);
int raw_collectives_add_to(PyObject *module);
int pool_add_to(PyObject *module);
int routines_add_to(PyObject *module);
int start_add_to(PyObject *module);
int calls_add_to(PyObject *module);
int failures_add_to(PyObject *module);

/* Python's tables hold functions of several signatures in one field. */
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

#endif
