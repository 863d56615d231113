/* The usual case of _allocation.py, with no step in Python: the streams are idle, and a block of
 * the same size has just been dropped. PEs that go the other way share the vote and the handing
 * out. */
#include "core.h"

#include "api/bindings.h"
#include "calls.h"

enum { IDLE = 0 };            /* as in _allocation.py */
enum { RELEASE_EVERY = 256 }; /* So many allocations may pass before other spares are released. */
enum { MOST_DROPPED = 16 };   /* Shelves are quicker to search than more. */

/* clang-format off */
enum {
  DROPPED, HAS_STREAMS, HAS_RELEASED, KEEPS_SPARES, SPARE_COUNT, SERIALS, /* of Blocks */
  SIZE, SERIAL, STREAMS, NEW_OWNER, READY,                                /* of Block */
  BLOCK, OWNERS_DROPPED, NAMES                                            /* of Owner */
};
static const char *const TEXTS[NAMES] = {
  "_dropped", "_has_streams", "_has_released", "_keeps_spares", "_spare_count", "_serials",
  "size", "serial", "streams", "new_owner", "ready",
  "block", "dropped"};
/* clang-format on */
static PyObject *names[NAMES];

/* An attribute that is a number or a truth value. An exception stays set. */
static uint64_t number_of(PyObject *object, int name) {
  PyObject *value = PyErr_Occurred() ? NULL : PyObject_GetAttr(object, names[name]);
  uint64_t number = value ? PyLong_AsUnsignedLongLongMask(value) : 0;
  Py_XDECREF(value);
  return number;
}

static uint64_t mix(uint64_t digest, uint64_t word) {
  digest = (digest ^ word) * 0x9e3779b97f4a7c15U;
  return digest ^ digest >> 32;
}

/* The words of a vote. Up to two streams must be idle for it to be cast. */
enum { ROUTINE, TEAM, NBYTES, STATE, SPARE_SERIAL, STREAM_COUNT, FIRST_STREAM };
enum { DIFFERENT, EQUAL, NOT_CAST, RAISED };

static uint64_t cast_vote(const uint64_t *words) {
  const uint64_t *streams = words + FIRST_STREAM;
  for (size_t i = 0; i < words[STREAM_COUNT]; i++)
    if (shmemi_capture_of((void *)streams[i])) return NOT_CAST;
  for (size_t i = 0; i < words[STREAM_COUNT]; i++)
    if (!shmemi_stream_is_idle((void *)streams[i])) return NOT_CAST;
  if (words[SPARE_SERIAL]) shmem_quiet(); /* as the library's allocation does */
  uint64_t choice = mix(mix(mix(0, words[NBYTES]), words[STATE]), words[SPARE_SERIAL]);
  return shmemi_all_equal((const char *)words[ROUTINE], (shmem_team_t)words[TEAM], choice)
             ? EQUAL
             : DIFFERENT;
}

static uint64_t vote(call_t *call, PyObject *routine, PyObject *team) {
  call->words[ROUTINE] = (uintptr_t)PyBytes_AsString(routine);
  call->words[TEAM] = (uintptr_t)PyLong_AsVoidPtr(team);
  uint64_t result;
  return !PyErr_Occurred() && call_run(call, &routine, 1, &result) ? result : RAISED;
}

/* vote(routine, team, nbytes, state, serial) gives whether all PEs have made the same choice. */
static PyObject *vote_for_python(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *routine;
  PyObject *team;
  call_t call = {CALL_PAUSABLE, cast_vote};
  if (!PyArg_ParseTuple(arguments, "SOkkk", &routine, &team, &call.words[NBYTES],
                        &call.words[STATE], &call.words[SPARE_SERIAL]))
    return NULL;
  uint64_t result = vote(&call, routine, team);
  return result == RAISED ? NULL : PyBool_FromLong(result == EQUAL);
}

static bool has_only_users(PyObject *block, PyObject *handles) {
  PyObject *streams = PyErr_Occurred() ? NULL : PyObject_GetAttr(block, names[STREAMS]);
  bool has = streams && PyDict_Size(streams) == PyTuple_Size(handles);
  for (Py_ssize_t i = PyTuple_Size(handles); has && i--;)
    has = PyDict_Contains(streams, PyTuple_GetItem(handles, i)) > 0;
  Py_XDECREF(streams);
  return has;
}

/* Takes the newest block that fits off the list. No Python runs in this, so no other thread does.
 */
static PyObject *take_dropped(PyObject *blocks, PyObject *dropped, PyObject *handles,
                              uint64_t size) {
  Py_ssize_t count = PyList_Size(dropped);
  if (count > MOST_DROPPED || number_of(blocks, HAS_RELEASED) ||
      (!number_of(blocks, KEEPS_SPARES) && (count > 1 || number_of(blocks, SPARE_COUNT))))
    return NULL;
  Py_ssize_t best = -1;
  uint64_t newest = 0;
  for (Py_ssize_t i = 0; i < count; i++) {
    PyObject *block = PyList_GetItem(dropped, i);
    if (number_of(block, SIZE) != size || !has_only_users(block, handles)) continue;
    uint64_t serial = number_of(block, SERIAL);
    if (serial < newest) continue;
    newest = serial;
    best = i;
  }
  if (best < 0 || PyErr_Occurred()) return NULL;
  PyObject *block = Py_NewRef(PyList_GetItem(dropped, best));
  if (PyList_SetSlice(dropped, best, best + 1, NULL)) Py_CLEAR(block);
  return block;
}

/* Takes over the reference to the value, which may be NULL. */
static bool set(PyObject *object, int name, PyObject *value) {
  bool is_set = value && !PyObject_SetAttr(object, names[name], value);
  Py_XDECREF(value);
  return is_set;
}

static PyObject *hand_out(PyObject *blocks, PyObject *block) {
  static PyObject *owner_type;
  if (!owner_type) owner_type = import_from("slabshmem._blocks", "Owner");
  PyObject *serials = owner_type ? PyObject_GetAttr(blocks, names[SERIALS]) : NULL;
  PyObject *owner = serials ? PyObject_CallNoArgs(owner_type) : NULL;
  if (owner && set(owner, BLOCK, Py_NewRef(block)) &&
      set(owner, OWNERS_DROPPED, PyObject_GetAttr(blocks, names[DROPPED])) &&
      set(block, NEW_OWNER, PyWeakref_NewRef(owner, NULL)) &&
      set(block, READY, Py_NewRef(Py_None)) && set(block, SERIAL, PyIter_Next(serials)) &&
      number_of(block, SERIAL) % RELEASE_EVERY == 0)
    Py_XDECREF(PyObject_CallMethod(blocks, "release_dropped", NULL));
  Py_XDECREF(serials);
  if (PyErr_Occurred()) Py_CLEAR(owner);
  return owner;
}

/* hand_out(blocks, block) gives the block's new Owner. */
static PyObject *hand_out_for_python(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *blocks;
  PyObject *block;
  return PyArg_ParseTuple(arguments, "OO", &blocks, &block) ? hand_out(blocks, block) : NULL;
}

/* Those of the current streams for device memory, none for plain host memory, and otherwise NULL.
 */
static PyObject *usual_handles(PyObject *blocks) {
  if (!number_of(blocks, HAS_STREAMS)) return PyTuple_New(0);
  PyObject *handles = number_of(blocks, KEEPS_SPARES) ? streams_current_handles() : NULL;
  if (handles && !PyTuple_Size(handles)) Py_CLEAR(handles);
  return handles;
}

static uint64_t vote_for(PyObject *block, PyObject *handles, PyObject *const *arguments,
                         uint64_t nbytes) {
  call_t call = {CALL_PAUSABLE,
                 cast_vote,
                 {[NBYTES] = nbytes,
                  [STATE] = IDLE,
                  [SPARE_SERIAL] = number_of(block, SERIAL),
                  [STREAM_COUNT] = (uint64_t)PyTuple_Size(handles)}};
  for (Py_ssize_t i = PyTuple_Size(handles); i--;)
    call.words[FIRST_STREAM + i] = (uintptr_t)PyLong_AsVoidPtr(PyTuple_GetItem(handles, i));
  return vote(&call, arguments[1], arguments[2]);
}

/* reuse(blocks, routine, team, nbytes) gives an Owner, False if the PEs have voted differently, or
 * None if this one has not voted. */
static PyObject *reuse(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count) {
  if (count != 4) return PyErr_Format(PyExc_TypeError, "bad call of reuse");
  int overflow; /* gives -1, which is no block's size */
  uint64_t nbytes = (uint64_t)PyLong_AsLongAndOverflow(arguments[3], &overflow);
  PyObject *handles = usual_handles(arguments[0]);
  PyObject *dropped = handles ? PyObject_GetAttr(arguments[0], names[DROPPED]) : NULL;
  PyObject *block = dropped ? take_dropped(arguments[0], dropped, handles, nbytes) : NULL;
  uint64_t outcome = block ? vote_for(block, handles, arguments, nbytes) : NOT_CAST;
  PyObject *owner = outcome == EQUAL ? hand_out(arguments[0], block) : NULL;
  if (block && outcome != EQUAL) PyList_Append(dropped, block);
  Py_XDECREF(block);
  Py_XDECREF(dropped);
  Py_XDECREF(handles);
  return owner || PyErr_Occurred() ? owner : Py_NewRef(outcome == DIFFERENT ? Py_False : Py_None);
}

int reuse_add_to(PyObject *module) {
  static PyMethodDef functions[] = {{"reuse", AS_METHOD(reuse), METH_FASTCALL},
                                    {"vote", vote_for_python, METH_VARARGS},
                                    {"hand_out", hand_out_for_python, METH_VARARGS},
                                    {0}};
  for (int i = 0; i < NAMES; i++)
    if (!(names[i] = PyUnicode_InternFromString(TEXTS[i]))) return -1;
  return PyModule_AddFunctions(module, functions);
}
