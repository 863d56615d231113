#include "runtime/rounds.h"

#include <stdio.h>
#include <string.h>

#include "base/wait.h"
#include "runtime/ending.h"

/* A PE that is alone posts nothing on the board, since many threads may use its team at once. */
static _Thread_local alignas(8) unsigned char alone[NOTE_BYTES];

static slot_t *slot_of(const team_t *team, int rank) {
  return (slot_t *)(void *)(team->slots + rank * team->slot_step);
}

static note_t *note_of(const team_t *team, int rank) {
  return &slot_of(team, rank)->notes[team->epoch % 2];
}

static bool has_arrived(const team_t *team, const note_t *note) {
  return atomic_load_explicit(&note->epoch, memory_order_acquire) >= team->epoch;
}

void round_refuse(call_t call, int pe, uint64_t their_identity, const char *their_routine) {
  if (their_identity >> 32 == CALL_FAREWELL)
    job_fail(call.routine, "PE %d has called %s while this PE waits for it", pe, their_routine);
  if (their_identity == call_identity(call))
    job_fail(
        call.routine,
        "an earlier allocation with SHMEMX_MALLOC_NO_BARRIER had another size or result on PE %d",
        pe);
  job_fail(call.routine,
           "PE %d has called %s%s; all PEs of a team must make the same collective calls", pe,
           their_routine, their_identity >> 32 == call.kind ? " with other arguments" : " instead");
}

void round_refuse_leaver(call_t call, int pe, pe_state_t state) {
  round_refuse(call, pe, (uint64_t)CALL_FAREWELL << 32,
               state == PE_FINALIZING ? "shmem_finalize" : "exit");
}

static void await_member(const team_t *team, call_t call, int rank) {
  const note_t *note = note_of(team, rank);
  int pe = members_pe(team->near, rank);
  for (waiter_t waiter = {0}; !has_arrived(team, note);) {
    if (!wait_step(&waiter)) continue;
    pe_state_t state = node_desk(pe)->state;
    /* One that finalizes does so on the world team, where the calls are compared instead. */
    bool is_gone = state == PE_EXITING || (state != PE_ACTIVE && team != team_world);
    if (is_gone && !has_arrived(team, note)) round_refuse_leaver(call, pe, state);
  }
}

/* Returns whether every PE posted the same call. */
static bool post_and_wait(team_t *team, call_t call, const void *data, size_t size) {
  uint64_t identity = call_identity(call);
  uint64_t differences = 0;
  team->epoch++;
  note_t *own = note_of(team, team->near_rank);
  if (size) memcpy(own->data, data, size);
  own->call = identity;
  own->skipped = team->skipped;
  atomic_store_explicit(&own->epoch, team->epoch, memory_order_release);

  /* Polling every note in each pass lets their cache misses overlap. */
  for (uint32_t spins = 0; spins < wait_spin_limit; spins++) {
    bool all = true;
    for (int rank = 0; rank < team->near.size; rank++)
      all &= has_arrived(team, note_of(team, rank));
    if (all) break;
    wait_relax();
  }
  for (int rank = 0; rank < team->near.size; rank++) {
    const note_t *note = note_of(team, rank);
    if (!has_arrived(team, note)) await_member(team, call, rank);
    differences |= (note->call ^ identity) | (note->skipped ^ team->skipped);
  }
  return !differences;
}

/* If any two notes differ, every PE sees one unlike its own. So all come here, and tell their
 * names. */
static _Noreturn void report_mismatch(team_t *team, call_t call) {
  const note_t *own = note_of(team, team->near_rank);
  int rank = 0;
  while (note_of(team, rank)->call == own->call && note_of(team, rank)->skipped == own->skipped)
    rank++;
  uint64_t theirs = note_of(team, rank)->call;
  char name[NOTE_BYTES];
  snprintf(name, sizeof name, "%s", call.routine);
  post_and_wait(team, call, name, sizeof name);
  round_refuse(call, members_pe(team->near, rank), theirs, round_data(team, rank));
}

void round_meet(team_t *team, call_t call, const void *data, size_t size) {
  if (team->near.size == 1) {
    if (size) memcpy(alone, data, size);
  } else if (!post_and_wait(team, call, data, size)) {
    report_mismatch(team, call);
  }
}

const void *round_data(const team_t *team, int near_rank) {
  return team->near.size == 1 ? alone : note_of(team, near_rank)->data;
}

void round_part(team_t *team) {
  if (team->near.size == 1) return;
  team->epoch++;
  atomic_store_explicit(&note_of(team, team->near_rank)->epoch, team->epoch, memory_order_release);
  for (int rank = 0; rank < team->near.size; rank++)
    await_member(team, (call_t){"shmem_team_destroy", CALL_TEAM_DESTROY, 0}, rank);
}

uint64_t round_last_epoch(const team_t *team) {
  const note_t *notes = slot_of(team, team->near_rank)->notes;
  return notes[notes[1].epoch > notes[0].epoch].epoch;
}
