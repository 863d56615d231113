/* The allocator behind PyTorch's MemPool. PyTorch asks for large segments, and cuts them up itself.
 * They go into the addresses of a growing slab, by first fit: each PE commits its own, and its
 * peers can reach it. PyTorch calls under a lock of its own, so nothing here may need the GIL. */
#include "core.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "api/bindings.h"
#include "failures.h"

enum { ALIGNMENT = 512 }; /* of PyTorch's blocks */

typedef struct segment {
  size_t start, end;
  struct segment *next;
} segment_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static shmemx_slab_t slab;  /* zeros while there is no job */
static segment_t *segments; /* by rising address */

static uint64_t reserve(const uint64_t *bytes) { return !shmemx_slab_reserve(slab, *bytes); }
static uint64_t trim(const uint64_t *keep) { return shmemx_slab_trim(slab, *keep); }

/* PyTorch allocates and frees after the job has failed too. The result is 0 then. */
static uint64_t unless_failed(uint64_t (*function)(const uint64_t *), size_t bytes) {
  return shmemi_job_failure() ? 0
                              : failures_run_guarded(&(call_t){CALL_IMMEDIATE, function, {bytes}});
}

static void *place(size_t size) {
  size_t start = 0;
  segment_t **link = &segments;
  for (; *link && (*link)->start - start < size; link = &(*link)->next) start = (*link)->end;
  segment_t *segment = malloc(sizeof *segment);
  if (!segment || !unless_failed(reserve, start + size)) {
    free(segment);
    return NULL;
  }
  *segment = (segment_t){start, start + size, *link};
  *link = segment;
  return (char *)slab.base + start;
}

/* On NULL, PyTorch empties its caches, tries again, and then raises. */
static void *allocate(size_t size, int device, void *Py_UNUSED(stream)) {
  pthread_mutex_lock(&lock);
  void *address =
      slab.base && device == shmemi_gpu_index() ? place(shmemi_round_up(size, ALIGNMENT)) : NULL;
  pthread_mutex_unlock(&lock);
  return address;
}

static void release(void *address, size_t Py_UNUSED(size), int Py_UNUSED(device),
                    void *Py_UNUSED(stream)) {
  size_t top = 0;
  pthread_mutex_lock(&lock);
  for (segment_t **link = &segments, *segment; slab.base && (segment = *link);) {
    if ((char *)slab.base + segment->start == address) {
      *link = segment->next;
      free(segment);
    } else {
      top = segment->end;
      link = &segment->next;
    }
  }
  /* PyTorch relies on a free to wait for the GPU's kernels, as cudaFree does, and so does a trim.
   */
  if (slab.base) unless_failed(trim, top);
  pthread_mutex_unlock(&lock);
}

/* pool_use(handle) takes the bytes of a slab's handle, and returns the addresses of the two
 * functions. With None, the pool gives nothing more. */
static PyObject *pool_use(PyObject *Py_UNUSED(module), PyObject *handle) {
  const char *bytes = handle == Py_None ? NULL : PyBytes_AsString(handle);
  if (PyErr_Occurred()) return NULL;
  pthread_mutex_lock(&lock);
  slab = (shmemx_slab_t){0};
  if (bytes) memcpy(&slab, bytes, sizeof slab);
  pthread_mutex_unlock(&lock);
  return Py_BuildValue("KK", (unsigned long long)(uintptr_t)allocate,
                       (unsigned long long)(uintptr_t)release);
}

/* pool_allocate(size) returns an address, or 0. */
static PyObject *pool_allocate(PyObject *Py_UNUSED(module), PyObject *number) {
  size_t size = PyLong_AsSize_t(number);
  if (PyErr_Occurred()) return NULL;
  PyThreadState *thread = PyEval_SaveThread();
  void *address = allocate(size, shmemi_gpu_index(), NULL);
  PyEval_RestoreThread(thread);
  return PyLong_FromVoidPtr(address);
}

static PyObject *pool_release(PyObject *Py_UNUSED(module), PyObject *number) {
  void *address = PyLong_AsVoidPtr(number);
  if (PyErr_Occurred()) return NULL;
  PyThreadState *thread = PyEval_SaveThread();
  release(address, 0, 0, NULL);
  PyEval_RestoreThread(thread);
  return Py_NewRef(Py_None);
}

static PyObject *pool_is_empty(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
  pthread_mutex_lock(&lock);
  bool is_empty = !segments;
  pthread_mutex_unlock(&lock);
  return PyBool_FromLong(is_empty);
}

int pool_add_to(PyObject *module) {
  static PyMethodDef functions[] = {{"pool_use", pool_use, METH_O},
                                    {"pool_allocate", pool_allocate, METH_O},
                                    {"pool_release", pool_release, METH_O},
                                    {"pool_is_empty", pool_is_empty, METH_NOARGS},
                                    {0}};
  return PyModule_AddFunctions(module, functions);
}
