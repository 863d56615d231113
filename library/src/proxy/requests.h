/* What the host does for a question from a kernel, or from a CPU thread that runs kernel code. */
#ifndef PROXY_REQUESTS_H
#define PROXY_REQUESTS_H

#include <slabshmem/abi/job.h>

/* A bad question ends the job in the name of the routine. */
uint64_t answer_question(const char *routine, const shmemi_question_t *question, void *payload);

/* The kernel's own buffer, in a direct put. */
static inline void *question_buffer(const shmemi_question_t *question) {
  return (void *)(uintptr_t)question->atomic.value;
}

#endif
