#include "transport/mpi/exit_notice.h"

#include <string.h>

#include "base/wait.h"
#include "transport/mpi/comms.h"

enum { ALARM_TAG, TEXT_TAG, TEXT_PART = 16384, STEP_NS = 250000 };

void alarm_send(int pe, const alarm_t *alarm) {
  MPI_Request request;
  int size = (int)(sizeof alarm->verdict + strlen(alarm->line.text) + 1);
  GATED(PMPI_Isend(alarm, size, MPI_BYTE, pe, ALARM_TAG, comms.alarm, &request));
  GATED(PMPI_Request_free(&request));
}

bool alarm_receive(alarm_t *alarm) {
  int found = 0;
  MPI_Message message;
  /* The first probe may only bring the message in. */
  for (int tries = 0; tries < 2 && !found; tries++)
    GATED(
        PMPI_Improbe(MPI_ANY_SOURCE, ALARM_TAG, comms.alarm, &found, &message, MPI_STATUS_IGNORE));
  if (found) GATED(PMPI_Mrecv(alarm, sizeof *alarm, MPI_BYTE, &message, MPI_STATUS_IGNORE));
  return found;
}

bool alarm_meet(uint64_t deadline) {
  MPI_Request request;
  int done = 0;
  GATED(PMPI_Ibarrier(comms.alarm, &request));
  for (; !done && clock_ns() < deadline; sleep_ns(STEP_NS))
    GATED(PMPI_Test(&request, &done, MPI_STATUS_IGNORE));
  return done;
}

/* A part that is not full is the last of its text. */
void alarm_collect_texts(int pe, int count, const char *text, FILE *out) {
  if (pe == 0 && out) fputs(text, out);
  for (int size = TEXT_PART; pe > 0 && pe < count && size == TEXT_PART; text += size) {
    size = (int)strnlen(text, TEXT_PART);
    GATED(PMPI_Ssend(text, size, MPI_BYTE, 0, TEXT_TAG, comms.alarm));
  }
  for (int from = 1, size; pe == 0 && from < count; from += size < TEXT_PART) {
    char part[TEXT_PART];
    MPI_Status status;
    GATED(PMPI_Recv(part, TEXT_PART, MPI_BYTE, from, TEXT_TAG, comms.alarm, &status));
    PMPI_Get_count(&status, MPI_BYTE, &size);
    if (out) fwrite(part, 1, (size_t)size, out);
  }
}
