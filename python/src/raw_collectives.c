/* Collectives on plain addresses, for the PyTorch backend, which checks its tensors itself. */
#include "core.h"

#include "api/bindings.h"
#include "calls.h"

enum { CODE, DEST, SOURCE, SIZE, TEAM, STREAM, WORDS };

/* In place of a stream. */
static const uint64_t ON_HOST = UINT64_MAX;

static const char *const routines[] = {[SHMEMI_BROADCAST] = "broadcast",
                                       [SHMEMI_FCOLLECT] = "all_gather",
                                       [SHMEMI_ALLTOALL] = "all_to_all",
                                       [SHMEMI_REDUCE_SCATTER] = "reduce_scatter",
                                       [SHMEMI_REDUCE] = "all_reduce"};

/* A code's low byte is the kind. Above it stands the root, or the reducer's three bytes. */
static uint64_t run(const uint64_t *words) {
  shmemi_collective_t args =
      shmemi_collective((shmemi_collective_kind_t)(uint8_t)words[CODE], (shmem_team_t)words[TEAM],
                        (void *)words[DEST], (void *)words[SOURCE], words[SIZE]);
  uint64_t detail = words[CODE] >> 8;
  if (shmemi_combines(args.kind))
    args.reducer =
        (shmemi_reducer_t){(uint8_t)detail, (uint8_t)(detail >> 8), (uint8_t)(detail >> 16)};
  else
    args.root = (int)detail;
  const char *routine = routines[args.kind];
  return (uint64_t)(words[STREAM] == ON_HOST
                        ? shmemi_collective_on_host(routine, &args)
                        : shmemi_collective_on_stream(routine, &args, (void *)words[STREAM]));
}

/* raw_collective(code, dest, source, size, team, stream) */
static PyObject *raw_collective(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                                Py_ssize_t count) {
  call_t call = {CALL_PAUSABLE, run};
  uint64_t status;
  if (count != WORDS) return PyErr_Format(PyExc_TypeError, "bad call of raw_collective");
  for (int i = 0; i < WORDS; i++) call.words[i] = PyLong_AsUnsignedLongLongMask(arguments[i]);
  if (PyErr_Occurred() || !call_run(&call, arguments, count, &status)) return NULL;
  return status ? PyErr_Format(PyExc_RuntimeError, "%s", shmemi_failure_cause())
                : Py_NewRef(Py_None);
}

int raw_collectives_add_to(PyObject *module) {
  static PyMethodDef functions[] = {{"raw_collective", AS_METHOD(raw_collective), METH_FASTCALL},
                                    {0}};
  return PyModule_AddFunctions(module, functions);
}
