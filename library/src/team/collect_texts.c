#include "team/collect_texts.h"

#include <string.h>

#include "team/barrier.h"

enum { PART_BYTES = 16384 };

static const call_t CALL = {"shmem_finalize", CALL_FINALIZE, 0};

/* A job on one node may have no network, but its barriers are quick. */
static void pass_in_barriers(int from, const char *text, size_t size, FILE *out) {
  for (size_t done = 0; done < size; done += BARRIER_PAYLOAD_BYTES) {
    size_t part = shmemi_min(BARRIER_PAYLOAD_BYTES, size - done);
    team_gather(team_world, CALL, node.pe == from ? text + done : NULL, node.pe == from ? part : 0);
    if (out) fwrite(team_gathered(team_world, from), 1, part, out);
  }
}

static void pass_in_messages(int from, const char *text, size_t size, FILE *out) {
  for (size_t done = 0; done < size; done += PART_BYTES) {
    char received[PART_BYTES];
    size_t part = shmemi_min(PART_BYTES, size - done);
    if (node.pe == from) node_await(node.network->send(0, TAG_TEXT, text + done, part), 0);
    if (node.pe == 0) node_await(node.network->receive(from, TAG_TEXT, received, part), from);
    if (node.pe == 0 && out) fwrite(received, 1, part, out);
  }
}

void collect_texts(int count, const char *text, FILE *out) {
  if (out) fputs(text, out);
  for (int from = 1; from < count; from++) {
    size_t size = team_highest(team_world, CALL, node.pe == from ? strlen(text) : 0);
    (node_is_whole_job() ? pass_in_barriers : pass_in_messages)(from, text, size, out);
  }
}
