/* One coroutine, for one thread at a time. */
#ifndef PYTHON_COROUTINE_H
#define PYTHON_COROUTINE_H

#include <stdbool.h>

/* Runs the body, which never returns, up to its first yield. False leaves errno. */
bool coroutine_create(void (*body)(void));
void coroutine_resume(void);
void coroutine_yield(void);

#endif
