/* Messages about the end of a job. They need none of the locks that a failing thread may hold. */
#ifndef TRANSPORT_MPI_EXIT_NOTICE_H
#define TRANSPORT_MPI_EXIT_NOTICE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/log.h"

typedef struct {
  uint32_t verdict;
  log_text_t line; /* may be empty */
} alarm_t;

/* Does not wait, so the alarm must stay as it is for the rest of the process. */
void alarm_send(int pe, const alarm_t *alarm);
bool alarm_receive(alarm_t *alarm);

/* A barrier of all PEs that gives up at a time of clock_ns. */
bool alarm_meet(uint64_t deadline);

/* Collective over the first `count` PEs. PE 0 writes the text of each to out, in their order. */
void alarm_collect_texts(int pe, int count, const char *text, FILE *out);

#endif
