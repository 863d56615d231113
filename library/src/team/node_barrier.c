#include "team/node_barrier.h"

#include <stdio.h>
#include <string.h>

#include "base/wait.h"
#include "bootstrap/node.h"
#include "process/ending.h"

/* A PE that is alone posts nothing in its slot, since many threads may use its team at once. */
static _Thread_local alignas(8) unsigned char alone[BARRIER_PAYLOAD_BYTES];

static arrival_t *arrival_of(const team_t *team, int rank) {
  return &team->slots[rank]->arrivals[team->epoch % 2];
}

static bool has_arrived(const team_t *team, const arrival_t *arrival) {
  return atomic_load_explicit(&arrival->epoch, memory_order_acquire) >= team->epoch;
}

void barrier_refuse(call_t call, int pe, uint64_t their_identity, const char *their_routine) {
  if (their_identity >> 32 == CALL_LEAVING)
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

void barrier_refuse_leaver(call_t call, int pe, pe_state_t state) {
  barrier_refuse(call, pe, (uint64_t)CALL_LEAVING << 32,
                 state == PE_FINALIZING ? "shmem_finalize" : "exit");
}

static void describe_absent(const waiter_t *waiter, wait_text_t *text) {
  const team_t *team = waiter->subject;
  for (int rank = 0; rank < team->near.size; rank++)
    if (!has_arrived(team, arrival_of(team, rank)))
      wait_text_add_pe(text, members_pe(team->near, rank));
}

static void await_members(const team_t *team, call_t call) {
  waiter_t waiter = {&node.progress, .routine = call.routine, .awaits_program = true,
                     .describe = describe_absent, .subject = team};
  for (int rank = 0; rank < team->near.size; rank++) {
    const arrival_t *arrival = arrival_of(team, rank);
    int pe = members_pe(team->near, rank);
    while (!has_arrived(team, arrival)) {
      if (!wait_step(&waiter)) continue;
      pe_state_t state = node_pe_state(pe);
      /* One that finalizes does so on the world team, where the calls are compared instead. */
      bool is_gone = state == PE_EXITING || (state != PE_ACTIVE && team != team_world);
      if (is_gone && !has_arrived(team, arrival)) barrier_refuse_leaver(call, pe, state);
    }
    waiter.since_ns = waiter.spins =
        0; /* The others may be close behind, so the back-off starts again. */
  }
}

/* Returns whether every PE posted the same call. */
static bool post_and_wait(team_t *team, call_t call, const void *data, size_t size) {
  uint64_t identity = call_identity(call);
  uint64_t differences = 0;
  SHMEMI_ASSERT(size <= NODE_PAYLOAD_BYTES);
  team->epoch++;
  arrival_t *own = arrival_of(team, team->near_rank);
  if (size) memcpy(own->data, data, size);
  own->call = identity;
  own->skipped = team->skipped;
  atomic_store_explicit(&own->epoch, team->epoch, memory_order_release);

  /* Polling every arrival in each pass lets their cache misses overlap. */
  uint32_t spin_limit = atomic_load_explicit(&node.progress.spin_limit, memory_order_relaxed);
  for (uint32_t spins = 0; spins < spin_limit; spins++) {
    bool all = true;
    for (int rank = 0; rank < team->near.size; rank++)
      all &= has_arrived(team, arrival_of(team, rank));
    if (all) break;
    wait_relax();
  }
  for (int rank = 0; rank < team->near.size; rank++) {
    const arrival_t *arrival = arrival_of(team, rank);
    if (!has_arrived(team, arrival)) await_members(team, call);
    differences |= (arrival->call ^ identity) | (arrival->skipped ^ team->skipped);
  }
  return !differences;
}

/* If any two arrivals differ, every PE sees one unlike its own. So all PEs come here, and exchange
 * the names of their routines for the message. */
static _Noreturn void report_mismatch(team_t *team, call_t call) {
  const arrival_t *own = arrival_of(team, team->near_rank);
  int rank = 0;
  while (arrival_of(team, rank)->call == own->call &&
         arrival_of(team, rank)->skipped == own->skipped)
    rank++;
  uint64_t theirs = arrival_of(team, rank)->call;
  char name[BARRIER_PAYLOAD_BYTES];
  snprintf(name, sizeof name, "%s", call.routine);
  post_and_wait(team, call, name, sizeof name);
  barrier_refuse(call, members_pe(team->near, rank), theirs, node_barrier_payload(team, rank));
}

void node_barrier(team_t *team, call_t call, const void *data, size_t size) {
  if (team->near.size == 1) {
    if (size) memcpy(alone, data, size);
  } else if (!post_and_wait(team, call, data, size)) {
    report_mismatch(team, call);
  }
}

const void *node_barrier_payload(const team_t *team, int near_rank) {
  return team->near.size == 1 ? alone : arrival_of(team, near_rank)->data;
}

void node_barrier_last(team_t *team) {
  if (team->near.size == 1) return;
  team->epoch++;
  atomic_store_explicit(&arrival_of(team, team->near_rank)->epoch, team->epoch,
                        memory_order_release);
  await_members(team, (call_t){"shmem_team_destroy", CALL_TEAM_DESTROY, 0});
}

uint64_t node_barrier_last_epoch(const team_t *team) {
  const arrival_t *arrivals = team->slots[team->near_rank]->arrivals;
  return shmemi_max(atomic_load_explicit(&arrivals[0].epoch, memory_order_relaxed),
                    atomic_load_explicit(&arrivals[1].epoch, memory_order_relaxed));
}
