#include "runtime/exchange.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/wait.h"
#include "runtime/ending.h"

/* A team of one posts nothing on the board, since many threads may use it at once. */
static _Thread_local alignas(8) unsigned char alone[NOTE_BYTES];

static note_t *note_of(const team_t *team, int rank) {
  return &team->slots[rank]->notes[team->epoch % 2];
}

static bool has_arrived(const team_t *team, const note_t *note) {
  return atomic_load_explicit(&note->epoch, memory_order_acquire) >= team->epoch;
}

static void await_member(const team_t *team, const char *routine, int rank) {
  const note_t *note = note_of(team, rank);
  int pe = team_pe(team, rank);
  for (waiter_t waiter = {0}; !has_arrived(team, note);) {
    if (!wait_step(&waiter)) continue;
    pe_state_t state = node.board->desks[pe].state;
    /* One that finalizes does so on the world team, where the calls are compared instead. */
    bool is_gone = state == PE_EXITING || (state != PE_ACTIVE && team != team_world);
    if (is_gone && !has_arrived(team, note))
      job_fail(routine, "PE %d has called %s while this PE waits for it", pe,
               state == PE_FINALIZING ? "shmem_finalize" : "exit");
  }
}

/* Returns whether every PE posted the same call. */
static bool post_and_wait(team_t *team, call_t call, const void *data, size_t size) {
  uint64_t identity = (uint64_t)call.kind << 32 | call.arguments;
  uint64_t differences = 0;
  team->epoch++;
  note_t *own = note_of(team, team->rank);
  if (size) memcpy(own->data, data, size);
  own->call = identity;
  own->skipped = team->skipped;
  atomic_store_explicit(&own->epoch, team->epoch, memory_order_release);

  /* Polling every note in each pass lets their cache misses overlap. */
  for (uint32_t spins = 0; spins < wait_spin_limit; spins++) {
    bool all = true;
    for (int rank = 0; rank < team->members.size; rank++)
      all &= has_arrived(team, note_of(team, rank));
    if (all) break;
    wait_relax();
  }
  for (int rank = 0; rank < team->members.size; rank++) {
    const note_t *note = note_of(team, rank);
    if (!has_arrived(team, note)) await_member(team, call.routine, rank);
    differences |= (note->call ^ identity) | (note->skipped ^ team->skipped);
  }
  return !differences;
}

/* If any two notes differ, every PE sees one unlike its own. So all come here, and tell their
 * names. */
static _Noreturn void report_mismatch(team_t *team, call_t call) {
  const note_t *own = note_of(team, team->rank);
  int rank = 0;
  while (note_of(team, rank)->call == own->call && note_of(team, rank)->skipped == own->skipped)
    rank++;
  int pe = team_pe(team, rank);
  uint64_t theirs = note_of(team, rank)->call;
  bool same_call = theirs == own->call;

  char name[NOTE_BYTES];
  snprintf(name, sizeof name, "%s", call.routine);
  post_and_wait(team, call, name, sizeof name);
  if (same_call)
    job_fail(
        call.routine,
        "an earlier allocation with SHMEMX_MALLOC_NO_BARRIER had another size or result on PE %d",
        pe);
  job_fail(call.routine,
           "PE %d has called %s%s; all PEs of a team must make the same collective calls", pe,
           (const char *)team_gathered(team, rank),
           theirs >> 32 == call.kind ? " with other arguments" : " instead");
}

void team_gather(team_t *team, call_t call, const void *data, size_t size) {
  if (team->members.size == 1) {
    if (size) memcpy(alone, data, size);
  } else if (!post_and_wait(team, call, data, size)) {
    report_mismatch(team, call);
  }
}

const void *team_gathered(const team_t *team, int rank) {
  return team->members.size == 1 ? alone : note_of(team, rank)->data;
}

void team_sync(team_t *team, call_t call) { team_gather(team, call, NULL, 0); }

bool team_agree(team_t *team, call_t call, const void *data, size_t size) {
  if (team->members.size == 1) return true;
  team_gather(team, call, data, size);
  for (int rank = 0; rank < team->members.size; rank++)
    if (memcmp(team_gathered(team, rank), data, size) != 0) return false;
  return true;
}

int team_status(team_t *team, call_t call, int status) {
  if (team_agree(team, call, &status, sizeof status)) return status;
  int first = 0;
  team_gather(team, call, &status, sizeof status);
  while (!*(const int *)team_gathered(team, first)) first++;
  status = *(const int *)team_gathered(team, first);

  char cause[8 * NOTE_BYTES] = "";
  snprintf(cause, sizeof cause, "%.*s", (int)sizeof cause - 1, failure_cause());
  for (char *part = cause; part < cause + sizeof cause; part += NOTE_BYTES) {
    team_gather(team, call, part, NOTE_BYTES);
    memcpy(part, team_gathered(team, first), NOTE_BYTES);
  }
  return first == team->rank ? status
                             : fail_because(status, "on PE %d: %s", team_pe(team, first), cause);
}

void team_part(team_t *team) {
  if (team->members.size == 1) return;
  team->epoch++;
  atomic_store_explicit(&note_of(team, team->rank)->epoch, team->epoch, memory_order_release);
  for (int rank = 0; rank < team->members.size; rank++)
    await_member(team, "shmem_team_destroy", rank);
}

/* In step k each PE sends to the k-th after it, so few files are ever on their way. */
int team_share_files(team_t *team, int file, int (*accept)(void *context, int pe, int file),
                     void *context) {
  int size = team->members.size;
  int status = SHMEMX_SUCCESS;
  for (int step = 1; step < size; step++) {
    int to = (team->rank + step) % size;
    int from = (team->rank + size - step) % size;
    /* The place of the sender's slot on the board is unique to the sender and the team. */
    courier_send(&node.neighbours[team_pe(team, to)].address,
                 (uint64_t)((char *)team->slots[team->rank] - (char *)node.board), file);
    int received = courier_receive((uint64_t)((char *)team->slots[from] - (char *)node.board));
    if (!status)
      status = received < 0 ? SHMEMX_ERR_SYSTEM : accept(context, team_pe(team, from), received);
    if (received >= 0) close(received);
  }
  return status;
}
