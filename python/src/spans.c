/* Finds the block or slab around an address, for all heaps together. Each has a Usage of
 * _blocks.py, which says which streams work on it. */
#include "core.h"

#include <string.h>

typedef struct {
  uintptr_t start, stop;
  PyObject *usage;
  int is_block;
} span_t;

static span_t *spans; /* sorted, and none overlaps another */
static size_t count, capacity;

/* The first span that ends after the address. */
static size_t search(uintptr_t address) {
  size_t low = 0;
  for (size_t high = count; low < high;) {
    size_t middle = (low + high) / 2;
    if (spans[middle].stop > address)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

static const span_t *span_at(const void *address) {
  size_t index = search((uintptr_t)address);
  return index < count && spans[index].start <= (uintptr_t)address ? &spans[index] : NULL;
}

PyObject *usage_at(const void *address) {
  const span_t *span = span_at(address);
  return span ? span->usage : NULL;
}

bool block_holds(const void *address, size_t size) {
  const span_t *span = span_at(address);
  return span && span->is_block && size <= span->stop - (uintptr_t)address;
}

/* usage_at(address) */
static PyObject *find_usage(PyObject *Py_UNUSED(module), PyObject *number) {
  void *address = PyLong_AsVoidPtr(number);
  if (!address && PyErr_Occurred()) return NULL;
  PyObject *usage = usage_at(address);
  return Py_NewRef(usage ? usage : Py_None);
}

/* add_span(start, stop, usage, is_block) */
static PyObject *add_span(PyObject *Py_UNUSED(module), PyObject *arguments) {
  span_t span;
  if (!PyArg_ParseTuple(arguments, "kkOp", &span.start, &span.stop, &span.usage, &span.is_block))
    return NULL;
  if (count == capacity) {
    span_t *larger = PyMem_Realloc(spans, (2 * capacity + 64) * sizeof span);
    if (!larger) return PyErr_NoMemory();
    spans = larger;
    capacity = 2 * capacity + 64;
  }
  size_t index = search(span.start);
  memmove(spans + index + 1, spans + index, (count++ - index) * sizeof span);
  spans[index] = span;
  Py_INCREF(span.usage);
  return Py_NewRef(Py_None);
}

/* remove_spans(start, stop) removes all in that range. */
static PyObject *remove_spans(PyObject *Py_UNUSED(module), PyObject *arguments) {
  uintptr_t start;
  uintptr_t stop;
  if (!PyArg_ParseTuple(arguments, "kk", &start, &stop)) return NULL;
  /* Dropping a usage can run Python code, which may change the table. So each round searches. */
  for (size_t end; (end = search(stop)) && spans[end - 1].start >= start;) {
    PyObject *usage = spans[end - 1].usage;
    memmove(spans + end - 1, spans + end, (count-- - end) * sizeof *spans);
    Py_DECREF(usage);
  }
  return Py_NewRef(Py_None);
}

int spans_add_to(PyObject *module) {
  static PyMethodDef functions[] = {{"usage_at", find_usage, METH_O},
                                    {"add_span", add_span, METH_VARARGS},
                                    {"remove_spans", remove_spans, METH_VARARGS},
                                    {0}};
  return PyModule_AddFunctions(module, functions);
}
