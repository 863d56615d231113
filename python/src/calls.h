/* Calls of the library, during which other Python threads and signal handlers run. */
#ifndef PYTHON_CALLS_H
#define PYTHON_CALLS_H

#include "core.h"

enum { MOST_ARGUMENTS = 8 };

typedef enum {
  CALL_IMMEDIATE, /* waits for no PE, and needs no lock that a paused call may hold */
  CALL_ONE_SIDED, /* waits only for messages, and may overtake a paused collective */
  CALL_ABORTABLE, /* ends early if a signal handler raises */
  CALL_PAUSABLE   /* must complete, so it is paused instead */
} call_kind_t;

typedef struct {
  call_kind_t kind;
  uint64_t (*function)(const uint64_t *words);
  uint64_t words[MOST_ARGUMENTS];
} call_t;

/* The objects own what the words point to. False leaves a signal handler's exception, or
 * JobError. */
bool call_run(const call_t *call, PyObject *const *objects, Py_ssize_t count, uint64_t *result);

/* Around an abortable call that calls back into Python, in place of PyEval_SaveThread and
 * PyEval_RestoreThread. A signal handler's exception stays set. */
PyThreadState *call_begin_abortable(void);
void call_end_abortable(PyThreadState *thread);

/* Completes the paused call, if there is one. False leaves a signal handler's exception. */
bool call_finish_paused(void);

#endif
