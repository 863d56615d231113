/* Random puts and gets through a queue, against the same copies done with memcpy. */
#ifndef TESTS_QUEUE_MODEL_H
#define TESTS_QUEUE_MODEL_H

#include <stdlib.h>

#include "harness.h"

static inline void check_queue_against_model(shmemx_queue_t queue, char *remote, size_t size,
                                             int pe) {
  char *model = (char *)calloc(4, size);
  char *source = model + size;
  char *fetched = source + size;
  char *expected = fetched + size;
  uint64_t seed = 3 + (uint64_t)me;
  CHECK_EQ(shmemx_queue_put(queue, remote, model, size, pe), 0);
  for (uint64_t step = 0; step < 20000; step++) {
    size_t length = 1 + next_random(&seed) % (step % 2000 == 1999 ? size : step % 50 ? 200 : 40000);
    /* Some stretches crowd into a small window, where most copies overlap. */
    size_t offset =
        next_random(&seed) % (step / 500 % 2 && length < 200 ? 1000 : size - length + 1);
    if (step / 100 % 8 == 7 || step == 3999) {
      CHECK_EQ(shmemx_queue_get(queue, fetched + offset, remote + offset, length, pe), 0);
      memcpy(expected + offset, model + offset, length);
    } else {
      fill(source, length, step);
      CHECK_EQ(shmemx_queue_put(queue, remote + offset, source, length, pe), 0);
      memcpy(model + offset, source, length);
    }
    if (step % 3001 == 0) CHECK_EQ(shmemx_queue_flush(queue), 0);
  }
  CHECK_EQ(shmemx_queue_get(queue, source, remote, size, pe), 0);
  CHECK_EQ(shmemx_queue_wait(queue), 0);
  CHECK_EQ(memcmp(source, model, size), 0);
  CHECK_EQ(memcmp(fetched, expected, size), 0);
  free(model);
}

#endif
