/* The library's routines under their C names, with no checks. An argument is an integer, an operand
 * for its address, or bytes or a bytearray for the address of the contents. */
#include "core.h"

#include <slabshmem/abi/job.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "api/bindings.h"
#include "calls.h"

static bool read_words(PyObject *const *arguments, Py_ssize_t count, uint64_t *words) {
  for (Py_ssize_t i = 0; i < count && i < MOST_ARGUMENTS; i++) {
    PyObject *argument = arguments[i];
    if (Py_IS_TYPE(argument, operand_type))
      words[i] = (uintptr_t)((operand_t *)argument)->address;
    else if (PyBytes_CheckExact(argument))
      words[i] = (uintptr_t)PyBytes_AsString(argument);
    else if (PyByteArray_CheckExact(argument))
      words[i] = (uintptr_t)PyByteArray_AsString(argument);
    else if ((words[i] = PyLong_AsUnsignedLongLongMask(argument)) == UINT64_MAX && PyErr_Occurred())
      return false;
  }
  return true;
}

/* Argument number i as a pointer or handle, an int, a 64-bit word, and a slab. */
#define P(i) ((void *)(uintptr_t)words[i])
#define I(i) ((int)words[i])
#define W(i) words[i]
#define SLAB(i) (*(shmemx_slab_t *)P(i))

/* The kinds of result: each makes a word of a call's value, and later an object of that word. */
#define WORD_VOID(call) ((call), 0)
#define WORD_INT(call) (uint64_t)(call)
#define WORD_WORD(call) (uint64_t)(call)
#define WORD_TEXT(call) (uint64_t)(call)
#define OBJECT_VOID Py_NewRef(Py_None)
#define OBJECT_INT PyLong_FromLong((long)result)
#define OBJECT_WORD PyLong_FromUnsignedLongLong(result)
#define OBJECT_TEXT (result ? PyUnicode_DecodeFSDefault((char *)result) : Py_NewRef(Py_None))

/* clang-format off */
#define WITH_STREAM_FORM(X, result, name, stream, ...) \
  X(result, shmem##name, __VA_ARGS__) X(result, shmemx##name##_on_stream, __VA_ARGS__, P(stream))

/* Signed and floating-point values pass through the unsigned routines as their bits. */
#define ATOMIC_UPDATE(X, T, N, op) \
  X(VOID, shmem##N##_atomic##op, P(0), (T)W(1), I(2)) \
  X(WORD, shmem##N##_atomic_fetch##op, P(0), (T)W(1), I(2))
#define ATOMICS(X, T, N) \
  X(WORD, shmem##N##_atomic_fetch, P(0), I(1)) \
  X(VOID, shmem##N##_atomic_set, P(0), (T)W(1), I(2)) \
  X(WORD, shmem##N##_atomic_swap, P(0), (T)W(1), I(2)) \
  X(WORD, shmem##N##_atomic_compare_swap, P(0), (T)W(1), (T)W(2), I(3)) \
  ATOMIC_UPDATE(X, T, N, _add) ATOMIC_UPDATE(X, T, N, _and) \
  ATOMIC_UPDATE(X, T, N, _or) ATOMIC_UPDATE(X, T, N, _xor)

#define WAIT(X, T, N) WITH_STREAM_FORM(X, VOID, N##_wait_until, 3, P(0), I(1), (T)W(2))
#define TEST(X, T, N) X(INT, shmem##N##_test, P(0), I(1), (T)W(2))

/* There is a list for each call_kind_t. */
#define IMMEDIATE_ROUTINES(X) \
  X(INT, shmemx_get_uniqueid, P(0)) \
  X(INT, is_running, ) \
  X(VOID, sleep_until, P(0)) \
  X(VOID, shmem_global_exit, I(0)) \
  X(TEXT, shmemi_failure_cause, ) \
  X(VOID, shmemi_fail, P(0), P(1)) \
  X(VOID, shmemi_set_timeout, W(0)) \
  X(VOID, shmemi_set_stream_timeout, P(0), W(1)) \
  X(INT, shmemi_launcher_is_foreign, ) \
  X(TEXT, getenv, P(0)) \
  X(INT, shmemi_gpu_index, ) \
  X(INT, shmemi_finish_default_stream, ) \
  X(INT, shmemi_stream_is_idle, P(0)) \
  X(INT, shmemi_streams_can_stage, P(0)) \
  X(INT, shmemi_stream_wait_for_event, P(0), P(1)) \
  X(INT, shmemi_zero_on_stream, P(0), W(1), P(2)) \
  X(WORD, shmemi_capture_of, P(0)) \
  X(INT, shmemi_graph_watch, P(0), P(1)) \
  X(INT, shmemi_graph_has_ended, P(0)) \
  X(INT, shmem_team_my_pe, P(0)) \
  X(INT, shmem_team_n_pes, P(0)) \
  X(INT, shmem_team_translate_pe, P(0), I(1), P(2)) \
  X(TEXT, shmemx_heap_strategy, P(0)) \
  X(WORD, shmemx_heap_base, P(0)) \
  X(INT, shmemi_heap_memory, P(0)) \
  X(WORD, slab_base, SLAB(0)) \
  X(WORD, shmem_ptr, P(0), I(1))

#define ONE_SIDED_ROUTINES(X) \
  X(VOID, shmem_fence, ) \
  X(VOID, shmem_quiet, ) \
  X(VOID, shmemx_quiet_on_stream, P(0)) \
  WITH_STREAM_FORM(X, VOID, _putmem, 4, P(0), P(1), W(2), I(3)) \
  WITH_STREAM_FORM(X, VOID, _getmem, 4, P(0), P(1), W(2), I(3)) \
  WITH_STREAM_FORM(X, VOID, _putmem_signal, 7, P(0), P(1), W(2), P(3), W(4), I(5), I(6)) \
  WITH_STREAM_FORM(X, VOID, _signal_set, 3, P(0), W(1), I(2)) \
  WITH_STREAM_FORM(X, VOID, _signal_add, 3, P(0), W(1), I(2)) \
  SHMEMI_EXACT_UNSIGNED(ATOMICS, X) \
  SHMEMI_EXACT_SIGNED(TEST, X) SHMEMI_EXACT_UNSIGNED(TEST, X)

#define ABORTABLE_ROUTINES(X) \
  X(INT, shmem_init_thread, I(0), NULL) \
  X(INT, shmemx_init_uniqueid, P(0), I(1), I(2)) \
  SHMEMI_EXACT_SIGNED(WAIT, X) SHMEMI_EXACT_UNSIGNED(WAIT, X)

#define PAUSABLE_ROUTINES(X) \
  X(VOID, shmem_finalize, ) \
  X(INT, shmemi_all_equal, P(0), P(1), W(2)) \
  X(WORD, shmemi_highest, P(0), P(1), W(2)) \
  \
  X(INT, shmem_team_split_strided, P(0), I(1), I(2), I(3), NULL, 0, P(4)) \
  X(INT, shmem_team_split_2d, P(0), I(1), NULL, 0, P(2), NULL, 0, P(3)) \
  X(INT, shmemx_team_create, P(0), I(1), I(2), P(3)) \
  X(VOID, shmem_team_destroy, P(0)) \
  X(INT, shmem_team_sync, P(0)) \
  X(INT, shmemx_team_barrier_on_stream, P(0), P(1)) \
  X(VOID, shmem_barrier_all, ) \
  \
  X(INT, shmemx_heap_create, P(0), (shmemx_mem_t)I(1), P(2), W(3), P(4)) \
  X(VOID, shmemx_heap_destroy, P(0)) \
  X(WORD, shmemx_heap_malloc, P(0), W(1)) \
  X(WORD, shmemx_heap_calloc, P(0), 1, W(1)) \
  X(VOID, shmemx_heap_release, P(0), P(1)) \
  X(WORD, shmemx_heap_stat, P(0), (shmemx_stat_t)I(1)) \
  X(INT, shmemx_slab_create, P(0), P(1), W(2), P(3)) \
  X(INT, shmemx_slab_create_growing, P(0), P(1), W(2), W(3), P(4)) \
  X(VOID, shmemx_slab_destroy, SLAB(0)) \
  X(INT, shmemx_slab_reserve, SLAB(0), W(1)) \
  X(WORD, shmemx_slab_trim, SLAB(0), W(1)) \
  X(INT, shmemi_slab_cover, SLAB(0), P(1)) \
  X(INT, shmemi_slab_pointer, SLAB(0), P(1)) \
  X(VOID, shmemx_slab_reset, SLAB(0)) \
  X(WORD, shmemx_slab_stat, SLAB(0), (shmemx_stat_t)I(1)) \
  X(INT, shmemx_module_register, P(0)) \
  X(INT, shmemx_module_unregister, P(0))
/* clang-format on */

static void *slab_base(shmemx_slab_t slab) { return slab.base; }

static int is_running(void) {
  int is_initialized;
  shmem_query_initialized(&is_initialized);
  return is_initialized;
}

/* Another thread may put the time off, and does not lose the GIL to this one for that. */
static void sleep_until(const _Atomic int64_t *monotonic_ns) {
  enum { SECOND = 1000000000 };
  for (int64_t reached = 0, until; (until = *monotonic_ns) != reached; reached = until)
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){until / SECOND, until % SECOND}, NULL);
}

static bool run(call_t call, PyObject *const *arguments, Py_ssize_t count, uint64_t *result) {
  return read_words(arguments, count, call.words) && call_run(&call, arguments, count, result);
}

#define DEFINE(call_kind, result_kind, name, ...)                                                 \
  static uint64_t run_##name(__attribute__((unused)) const uint64_t *words) {                     \
    return WORD_##result_kind(name(__VA_ARGS__));                                                 \
  }                                                                                               \
  static PyObject *call_##name(PyObject *Py_UNUSED(module), PyObject *const *arguments,           \
                               Py_ssize_t count) {                                                \
    uint64_t result;                                                                              \
    return run((call_t){call_kind, run_##name}, arguments, count, &result) ? OBJECT_##result_kind \
                                                                           : NULL;                \
  }
#define DEFINE_IMMEDIATE(...) DEFINE(CALL_IMMEDIATE, __VA_ARGS__)
#define DEFINE_ONE_SIDED(...) DEFINE(CALL_ONE_SIDED, __VA_ARGS__)
#define DEFINE_ABORTABLE(...) DEFINE(CALL_ABORTABLE, __VA_ARGS__)
#define DEFINE_PAUSABLE(...) DEFINE(CALL_PAUSABLE, __VA_ARGS__)
IMMEDIATE_ROUTINES(DEFINE_IMMEDIATE)
ONE_SIDED_ROUTINES(DEFINE_ONE_SIDED)
ABORTABLE_ROUTINES(DEFINE_ABORTABLE)
PAUSABLE_ROUTINES(DEFINE_PAUSABLE)

#define ROUTINES(X) \
  IMMEDIATE_ROUTINES(X) ONE_SIDED_ROUTINES(X) ABORTABLE_ROUTINES(X) PAUSABLE_ROUTINES(X)
#define LIST(kind, name, ...) {#name, AS_METHOD(call_##name), METH_FASTCALL},

int routines_add_to(PyObject *module) {
  static PyMethodDef functions[] = {ROUTINES(LIST){0}};
  if (PyModule_AddIntConstant(module, "SLAB_BYTES", sizeof(shmemx_slab_t))) return -1;
  return PyModule_AddFunctions(module, functions);
}
