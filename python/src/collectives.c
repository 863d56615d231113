/* The collectives that move or combine data, from their arguments to the library's call. The usual
 * call runs no Python, whose every step would show beside a kernel's launch. What is unusual or
 * wrong goes to the functions that _collectives.py names. */
#include "core.h"

#include "api/bindings.h"
#include "calls.h"

static const char *const ROUTINES[] = {[SHMEMI_BROADCAST] = "broadcast",
                                       [SHMEMI_FCOLLECT] = "all_gather",
                                       [SHMEMI_ALLTOALL] = "all_to_all",
                                       [SHMEMI_REDUCE_SCATTER] = "reduce_scatter",
                                       [SHMEMI_REDUCE] = "all_reduce"};

/* The arguments of set_collective_helpers. */
static struct {
  PyTypeObject *team_type;
  PyObject *live_team, *require_match, *reducer_of, *collective_stream;
} python;

enum { DEST, SOURCE, JOB, HANDLE, OUTLINE, STREAM_TEAMS, CUDA_STREAM, NAMES };
static PyObject *names[NAMES];

typedef struct {
  shmemi_collective_t args;
  PyObject *team;
  operand_t *dest, *source;
  PyObject *given_stream; /* or None */
} request_t;

static bool is_live(PyObject *team) {
  if (!job.state || !Py_IS_TYPE(team, python.team_type)) return false;
  PyObject *its_job = PyObject_GetAttr(team, names[JOB]);
  if (!its_job) PyErr_Clear();
  Py_XDECREF(its_job);
  return its_job == job.state;
}

/* From here on, false and NULL leave an exception. */
static bool read_team(request_t *request) {
  if (!is_live(request->team)) {
    PyObject *same = PyObject_CallFunctionObjArgs(python.live_team, request->team, NULL);
    if (!same) return false;
    Py_DECREF(same);
  }
  PyObject *handle = PyObject_GetAttr(request->team, names[HANDLE]);
  if (!handle) return false;
  request->args.team = PyLong_AsVoidPtr(handle);
  Py_DECREF(handle);
  return request->args.team || !PyErr_Occurred();
}

static bool read_operands(request_t *request, PyObject *dest, PyObject *source) {
  request->dest = operand_read(names[DEST], dest, true, NULL, request->given_stream);
  if (!request->dest) return false;
  request->source = source == dest
                        ? (operand_t *)Py_NewRef(&request->dest->ob_base)
                        : operand_read(names[SOURCE], source, false, NULL, request->given_stream);
  if (!request->source) return false;
  request->args.dest = request->dest->address;
  request->args.source = request->source->address;
  return true;
}

static bool read_size(request_t *request) {
  shmemi_collective_t *args = &request->args;
  size_t written = (size_t)request->dest->nbytes;
  size_t read = (size_t)request->source->nbytes;
  /* Where the sizes differ, what is in place depends on the rank, and not every PE would raise. */
  if (written == read && args->dest != args->source &&
      shmemi_overlap(args->dest, written, args->source, read))
    return PyErr_Format(PyExc_ValueError, "dest and source overlap, and are not the same array");

  size_t pes = (size_t)shmem_team_n_pes(args->team);
  size_t dest_parts = args->kind == SHMEMI_FCOLLECT ? pes : 1;
  size_t source_parts = args->kind == SHMEMI_REDUCE_SCATTER ? pes : 1;
  if (request->dest->dtype != request->source->dtype ||
      written * source_parts != read * dest_parts) {
    Py_XDECREF(PyObject_CallFunction(python.require_match, "OOkk", request->dest, request->source,
                                     dest_parts, source_parts));
    return false;
  }
  args->size = shmemi_min(written, read);
  if (args->kind != SHMEMI_ALLTOALL) return true;
  size_t count = read / dtype_size(request->source->dtype);
  args->size = read / pes;
  return count % pes == 0 ||
         PyErr_Format(PyExc_ValueError, "%zu elements make no equal parts for %zu PEs", count, pes);
}

static bool read_root(request_t *request, PyObject *given) {
  int overflow;
  long root = PyLong_AsLongAndOverflow(given, &overflow);
  if (root == -1 && PyErr_Occurred()) return false;
  int pes = shmem_team_n_pes(request->args.team);
  request->args.root = (int)root;
  return (root >= 0 && root < pes) ||
         PyErr_Format(PyExc_ValueError, "root is %S; the team's PEs are 0 to %d", given, pes - 1);
}

static shmemi_reducer_t reducer_from(uint64_t word) {
  return (shmemi_reducer_t){(uint8_t)word, (uint8_t)(word >> 8), (uint8_t)(word >> 16)};
}

static uint64_t word_of(shmemi_reducer_t reducer) {
  return reducer.op | (uint64_t)reducer.number << 8 | (uint64_t)reducer.width << 16;
}

static bool read_op(request_t *request, PyObject *op) {
  static struct {
    PyObject *op;
    int dtype;
    shmemi_reducer_t reducer;
  } last;
  int dtype = request->source->dtype;
  if (op != last.op || dtype != last.dtype) {
    PyObject *word = PyObject_CallFunction(python.reducer_of, "iO", dtype, op);
    if (!word) return false;
    Py_XDECREF(last.op);
    last.op = Py_NewRef(op);
    last.dtype = dtype;
    last.reducer = reducer_from(PyLong_AsUnsignedLongMask(word));
    Py_DECREF(word);
  }
  request->args.reducer = last.reducer;
  return true;
}

static bool is_stream_team(PyObject *team) {
  PyObject *teams = job.state ? PyObject_GetAttr(job.state, names[STREAM_TEAMS]) : NULL;
  int found = teams ? PySet_Contains(teams, team) : -1;
  Py_XDECREF(teams);
  if (found < 0) PyErr_Clear();
  return found > 0;
}

/* Whether the operands' blocks, if they lie in any, know of all that is about to use them. */
static bool is_noted(const request_t *request, PyObject *stream) {
  PyObject *written = usage_at(request->dest->address);
  PyObject *read = usage_at(request->source->address);
  return (!written || streams_is_noted(written, stream)) &&
         (!read || read == written || streams_is_noted(read, stream));
}

static bool has_known_stream(const operand_t *operand) {
  return (operand->is_tensor || operand->is_cupy) && operand->on_gpu &&
         operand->device == shmemi_gpu_index();
}

/* The handle of the stream, if there is nothing to decide or to note. Otherwise NULL, with no
 * exception. */
static PyObject *usual_stream(const request_t *request) {
  if (!is_stream_team(request->team) || !has_known_stream(request->dest) ||
      !has_known_stream(request->source))
    return NULL;
  PyObject *stream = request->given_stream != Py_None
                         ? PyObject_GetAttr(request->given_stream, names[CUDA_STREAM])
                     : request->dest->is_cupy ? cupy_current_stream()
                                              : torch_current_stream(request->dest->device);
  if (!stream)
    PyErr_Clear();
  else if (!PyLong_Check(stream) || !is_noted(request, stream))
    Py_CLEAR(stream);
  return stream;
}

/* The handle of the call's stream, or None if it runs on the host. */
static PyObject *choose_stream(const request_t *request) {
  if (request->given_stream == Py_None && !request->dest->on_gpu && !request->source->on_gpu)
    return Py_NewRef(Py_None);
  bool has_stream_form = request->args.reducer.number != SHMEMI_COMPLEX;
  PyObject *stream = has_stream_form ? usual_stream(request) : NULL;
  return stream ? stream
                : PyObject_CallFunctionObjArgs(
                      python.collective_stream, request->team, request->given_stream, request->dest,
                      request->source, has_stream_form ? Py_True : Py_False, NULL);
}

static bool require_symmetric(const request_t *request) {
  PyObject *pes = PyObject_GetAttr(request->team, names[OUTLINE]);
  bool are_symmetric = pes && !operand_require_symmetric(request->dest, names[DEST], pes) &&
                       !operand_require_symmetric(request->source, names[SOURCE], pes);
  Py_XDECREF(pes);
  return are_symmetric;
}

static bool note_write(const request_t *request) {
  const shmemi_collective_t *args = &request->args;
  bool stays = args->kind == SHMEMI_BROADCAST && args->dest == args->source &&
               args->root == shmem_team_my_pe(args->team);
  return stays || !request->dest->is_tensor || !tensor_note_write(request->dest->array);
}

/* A paused call outlives its caller's frame, so the arguments go by value. */
static shmemi_collective_t arguments_from(const uint64_t *words) {
  shmemi_collective_t args =
      shmemi_collective((shmemi_collective_kind_t)words[0], (shmem_team_t)words[1],
                        (void *)words[2], (void *)words[3], words[4]);
  args.root = (int)words[5];
  args.reducer = reducer_from(words[6]);
  return args;
}

static uint64_t run_on_host(const uint64_t *words) {
  shmemi_collective_t args = arguments_from(words);
  return (uint64_t)shmemi_collective_on_host(ROUTINES[args.kind], &args);
}

static uint64_t run_on_stream(const uint64_t *words) {
  shmemi_collective_t args = arguments_from(words);
  return (uint64_t)shmemi_collective_on_stream(ROUTINES[args.kind], &args, (void *)words[7]);
}

static bool run(const request_t *request, PyObject *stream) {
  const shmemi_collective_t *args = &request->args;
  bool on_host = stream == Py_None;
  void *handle = on_host ? NULL : PyLong_AsVoidPtr(stream);
  if ((on_host ? !require_symmetric(request) : !handle && PyErr_Occurred()) || !note_write(request))
    return false;
  call_t call = {on_host ? CALL_PAUSABLE : CALL_IMMEDIATE,
                 on_host ? run_on_host : run_on_stream,
                 {args->kind, (uintptr_t)args->team, (uintptr_t)args->dest, (uintptr_t)args->source,
                  args->size, (uint64_t)args->root, word_of(args->reducer), (uintptr_t)handle}};
  PyObject *operands[] = {&request->dest->ob_base, &request->source->ob_base};
  uint64_t status;
  return call_finish_paused() && call_run(&call, operands, 2, &status) &&
         (!status || PyErr_Format(PyExc_RuntimeError, "%s", shmemi_failure_cause()));
}

/* collective(kind, dest, source, root_or_op, team, stream) */
static PyObject *collective(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                            Py_ssize_t count) {
  long kind = count == 6 && python.team_type ? PyLong_AsLong(arguments[0]) : -1;
  if (kind < 0 || kind > SHMEMI_REDUCE)
    return PyErr_Format(PyExc_TypeError, "bad call of collective");
  request_t request = {.args.kind = (shmemi_collective_kind_t)kind,
                       .team = arguments[4],
                       .given_stream = arguments[5]};
  bool is_valid = read_team(&request) && read_operands(&request, arguments[1], arguments[2]) &&
                  read_size(&request) &&
                  (kind != SHMEMI_BROADCAST || read_root(&request, arguments[3])) &&
                  (!shmemi_combines(request.args.kind) || read_op(&request, arguments[3]));
  PyObject *stream = is_valid ? choose_stream(&request) : NULL;
  bool has_run = stream && run(&request, stream);
  Py_XDECREF(stream);
  Py_XDECREF((PyObject *)request.source);
  Py_XDECREF((PyObject *)request.dest);
  return has_run ? Py_NewRef(Py_None) : NULL;
}

static PyObject *set_helpers(PyObject *Py_UNUSED(module), PyObject *arguments) {
  if (!PyArg_ParseTuple(arguments, "O!OOOO", &PyType_Type, &python.team_type, &python.live_team,
                        &python.require_match, &python.reducer_of, &python.collective_stream))
    return NULL;
  Py_INCREF(arguments); /* which keeps them all */
  return Py_NewRef(Py_None);
}

int collectives_add_to(PyObject *module) {
  static const char *const TEXTS[NAMES] = {"dest",     "source",       "_job",       "_handle",
                                           "_outline", "stream_teams", "cuda_stream"};
  static PyMethodDef functions[] = {{"collective", AS_METHOD(collective), METH_FASTCALL},
                                    {"set_collective_helpers", set_helpers, METH_VARARGS},
                                    {0}};
  for (int i = 0; i < NAMES; i++)
    if (!(names[i] = PyUnicode_InternFromString(TEXTS[i]))) return -1;
  if (PyModule_AddIntConstant(module, "BROADCAST", SHMEMI_BROADCAST) ||
      PyModule_AddIntConstant(module, "ALL_GATHER", SHMEMI_FCOLLECT) ||
      PyModule_AddIntConstant(module, "ALL_TO_ALL", SHMEMI_ALLTOALL) ||
      PyModule_AddIntConstant(module, "REDUCE_SCATTER", SHMEMI_REDUCE_SCATTER) ||
      PyModule_AddIntConstant(module, "ALL_REDUCE", SHMEMI_REDUCE))
    return -1;
  return PyModule_AddFunctions(module, functions);
}
