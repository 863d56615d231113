/* The algorithms in messages of reductions and scans. One PE computes each element of a result, or
 * all compute it in the same order, so all get the same bits. */
#include "collectives/by_messages.h"
#include "collectives/offers.h"

enum { LINE = 64 }; /* holds whole elements of every type */
enum { LEAST_LANE = 1024, MOST_IN_PAIRS = 256 << 10 };

void reduce_after_gathering(exchange_t *exchange, reduction_t reduction) {
  size_t size = reduction.size;
  bool scatters = reduction.delivery == SHMEMI_TO_SELF;
  size_t given = scatters ? size * (size_t)exchange->size : size;
  int end = combine_ranks(reduction.delivery, exchange->rank, exchange->size);
  ROOM(total, exchange->caller, MOST_WIDENING * size + given * (size_t)exchange->size);
  char *all = total + MOST_WIDENING * size;
  gather_by_doubling(exchange, own_buffer(all), reduction.source, given);
  if (!end) memset(total, 0, size);
  const char *more = all + (scatters ? (size_t)exchange->rank * size : 0);
  for (int rank = 0; rank < end; rank++, more += given)
    combine_accumulate(reduction.combine, total, more, size, rank == 0);
  buffer_copy(reduction.dest, own_buffer(combine_result(reduction.combine, total, all, size, end)),
              size);
}

/* A reduction goes up through levels. The PEs of a level form groups: first the nodes, and above
 * those runs of up to RADIX. The data is cut into lanes, and in each group one PE sums each lane.
 * The PEs that have the same lane form a level above, which sums their totals. Then each sends the
 * result for its lane to the rest of its group. */
typedef struct level {
  const struct level *below;
  int lane;               /* that its PEs have in the level below */
  const leaders_t *nodes; /* if its groups are those */
  int size, own;
  int groups;
} level_t;

static int group_start(const level_t *level, int group) {
  return level->nodes ? level->nodes->first_seats[group]
                      : (int)((int64_t)group * level->size / level->groups);
}

static int own_group(const level_t *level) {
  return level->nodes ? level->nodes->own_node
                      : (int)(((int64_t)(level->own + 1) * level->groups - 1) / level->size);
}

static int rank_in(const level_t *level, int index) {
  for (; level->below; level = level->below) index = group_start(level->below, index) + level->lane;
  return level->nodes ? level->nodes->ranks[index] : index;
}

/* Data of middle size costs least in the fewest messages, which pairs need. */
static int runs_among(int size, size_t bytes) {
  if (size > 1 && bytes >= LEAST_LANE && bytes <= MOST_IN_PAIRS) return size / 2;
  return (size + RADIX - 1) / RADIX;
}

/* While one stage of a lane is summed, the next arrives and the last leaves. */
enum { STAGES = 3 };
/* From this size, working in place is worth two barriers of the node. */
enum { LEAST_SHARED = 16 << 10 };

/* One level's part in a reduction. */
typedef struct {
  exchange_t *exchange;
  const level_t *level;
  reduction_t reduction;
  int first, count, own; /* this PE's group, and its place there */
  int lanes;
  size_t given, lane_size, stage_size;
  size_t lane_step;                /* from one's start to the next's; 0 if each PE sums all */
  bool returns;                    /* a lane's result goes to the rest of the group */
  bool shares_source, shares_dest; /* the PEs of a node work on each other's buffers in place */
  char *room; /* for each of STAGES: a slot for each PE of the group, and a wide total */
} lanes_t;

static size_t stage_room(const lanes_t *work) {
  return (size_t)(work->count + MOST_WIDENING) * work->stage_size;
}

static char *slot_of(const lanes_t *work, size_t stage, int index) {
  return work->room + stage % STAGES * stage_room(work) + (size_t)index * work->stage_size;
}

static size_t start_of(const lanes_t *work, int lane, size_t stage) {
  return (size_t)lane * work->lane_step + stage * work->stage_size;
}

static size_t size_of(const lanes_t *work, int lane, size_t stage) {
  size_t start = start_of(work, lane, stage);
  size_t end = shmemi_min(start_of(work, lane, 0) + work->lane_size, work->given);
  return lane < work->lanes && start < end ? shmemi_min(end - start, work->stage_size) : 0;
}

/* Starts a stage's way to the PEs that sum it, or with a result, its way back. */
static mark_t pass_stage(const lanes_t *work, size_t stage, bool is_back, const void *result) {
  bool is_shared = is_back ? work->shares_dest : work->shares_source;
  for (int step = 1; !is_shared && step < work->count; step++) {
    int from = (work->own + step) % work->count;
    int to = (work->own + work->count - step) % work->count;
    size_t coming = size_of(work, is_back ? from : work->own, stage);
    size_t leaving = size_of(work, is_back ? work->own : to, stage);
    if (coming)
      exchange_receive(work->exchange, rank_in(work->level, work->first + from),
                       is_back ? buffer_at(work->reduction.dest, start_of(work, from, stage))
                               : own_buffer(slot_of(work, stage, from)),
                       coming);
    if (leaving)
      exchange_send(work->exchange, rank_in(work->level, work->first + to),
                    is_back ? own_buffer(result)
                            : buffer_at(work->reduction.source, start_of(work, to, stage)),
                    leaving);
  }
  return work->exchange->started;
}

typedef struct {
  location_t source, dest;
} places_t;

/* A barrier of the node. Returns zeros for each of the two places on which its PEs differ. */
static places_t agree_on_node(const lanes_t *work, places_t own) {
  ROOM(room, work->exchange->caller, (size_t)work->count * sizeof own);
  places_t *all = (places_t *)(void *)room;
  all[work->own] = own;
  for (int i = 0; i < work->count; i++) {
    if (i == work->own) continue;
    exchange_send(work->exchange, rank_in(work->level, work->first + i),
                  own_buffer(&all[work->own]), sizeof own);
    exchange_receive(work->exchange, rank_in(work->level, work->first + i), own_buffer(&all[i]),
                     sizeof own);
  }
  exchange_finish(work->exchange);
  for (int i = 0; i < work->count; i++) {
    if (memcmp(&all[i].source, &own.source, sizeof own.source) != 0) own.source = (location_t){0};
    if (memcmp(&all[i].dest, &own.dest, sizeof own.dest) != 0) own.dest = (location_t){0};
  }
  return own;
}

static buffer_t buffer_in_group(const lanes_t *work, buffer_t own, int index) {
  return buffer_on(own, members_pe(work->exchange->team->near, index));
}

static location_t location_to_share(const lanes_t *work, buffer_t buffer) {
  for (int i = 0; i < work->count; i++)
    if (!buffer_in_group(work, buffer, i).bytes) return (location_t){0};
  return location_of(buffer.bytes);
}

/* Each node decides for itself, since the levels above see no difference. */
static void share_buffers(lanes_t *work) {
  reduction_t reduction = work->reduction;
  buffer_complete(reduction.source);
  places_t agreed = agree_on_node(work, (places_t){location_to_share(work, reduction.source),
                                                   location_to_share(work, reduction.dest)});
  work->shares_source = agreed.source.segment_key;
  work->shares_dest = agreed.dest.segment_key;
}

static void sum_group(const lanes_t *work, size_t stage, size_t size, char *total) {
  const combine_t *combine = work->reduction.combine;
  buffer_t own = buffer_at(work->reduction.source, start_of(work, work->own, stage));
  if (work->shares_source &&
      buffer_sum_on_gpu(total, own, size, work->exchange->team->near, combine->reducer))
    return;
  bool has_begun = total == own.bytes;
  for (int i = 0; i < work->count; i++) {
    if (has_begun && i == work->own) continue;
    char *slot = slot_of(work, stage, i);
    const char *more = work->shares_source ? buffer_view(buffer_in_group(work, own, i), size, slot)
                       : i == work->own    ? buffer_view(own, size, slot)
                                           : slot;
    if (more != total) combine_accumulate(combine, total, more, size, i == 0 && !has_begun);
  }
}

/* Where a stage is summed. In dest that spares two copies, but in place this PE's data then comes
 * first, and only a sum's first two terms may change places. */
static char *place_of_total(const lanes_t *work, size_t stage) {
  reduction_t reduction = work->reduction;
  shmemi_reducer_t reducer = reduction.combine->reducer;
  if (shmemi_reducer_widens(reducer)) return slot_of(work, stage, work->count);
  bool may_lead = work->own < (reducer.op == SHMEMI_OP_sum || reducer.op == SHMEMI_OP_avg ? 2 : 1);
  bool suits = work->returns && reduction.dest.reach == REACH_NETWORK &&
               reduction.source.reach <= REACH_CPU &&
               (may_lead || reduction.dest.bytes != reduction.source.bytes);
  return suits ? reduction.dest.bytes + start_of(work, work->own, stage) : slot_of(work, stage, 0);
}

static void deliver(const lanes_t *work, size_t stage, size_t size, const void *result) {
  int lane = work->returns ? work->own : 0;
  buffer_t own = buffer_at(work->reduction.dest, start_of(work, lane, stage));
  for (int i = 0; i < (work->shares_dest ? work->count : 1); i++)
    buffer_copy(work->shares_dest ? buffer_in_group(work, own, i) : own, own_buffer(result), size);
}

static void reduce_on_level(exchange_t *exchange, const level_t *level, reduction_t reduction);

/* Returns the result for a stage of this PE's lane. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels
static const void *sum_stage(const lanes_t *work, size_t stage, size_t size) {
  const level_t *level = work->level;
  const combine_t *combine = work->reduction.combine;
  char *total = place_of_total(work, stage);
  sum_group(work, stage, size, total);
  if (level->groups > 1) {
    size_t total_size = combine_total_size(combine, size);
    const level_t above = {level,         work->own,        NULL,
                           level->groups, own_group(level), runs_among(level->groups, total_size)};
    const combine_t of_totals = {combine->apply};
    reduce_on_level(work->exchange, &above,
                    (reduction_t){own_buffer(total), own_buffer(total), total_size, &of_totals});
  }
  return combine_result(combine, total, slot_of(work, stage, 0), size, work->exchange->size);
}

/* All groups of a level must cut the data alike, whatever their own size. */
static lanes_t plan_lanes(exchange_t *exchange, const level_t *level, reduction_t reduction) {
  enum { MOST_STAGE_ROOM = 4 << 20 };
  int fewest = level->nodes ? level->nodes->fewest : level->size / level->groups;
  int most = level->nodes ? level->nodes->most : (level->size - 1) / level->groups + 1;
  int first = group_start(level, own_group(level));
  lanes_t work = {
      exchange,          level, reduction, first, group_start(level, own_group(level) + 1) - first,
      level->own - first};
  work.lanes = fewest;
  work.given = work.lane_size = reduction.size;
  if (reduction.delivery == SHMEMI_TO_SELF) {
    work.given *= (size_t)fewest;
    work.lane_step = reduction.size;
  } else if (level->nodes || level->size != 2 || reduction.size > MOST_IN_PAIRS) {
    work.lanes = (int)shmemi_min(reduction.size / LEAST_LANE + 1, (size_t)fewest);
    work.lane_step = work.lane_size =
        shmemi_round_up((reduction.size - 1) / (size_t)work.lanes + 1, LINE);
    work.returns = true;
  } /* else the last two swap all their data, which is no more bytes and one step less */
  size_t stage = shmemi_min(STAGE_BYTES, MOST_STAGE_ROOM / (size_t)most);
  bool swaps =
      exchange->is_all_lent && exchange->team->leaders && !level->nodes && level->size == 2;
  if (swaps && node.network->most_in_swap) stage = node.network->most_in_swap;
  work.stage_size = shmemi_round_up(shmemi_min(work.lane_size, stage), LINE);
  return work;
}

/* Neighbours in a group exchange data at once, if there is enough for all who may have a lane. */
static unsigned first_step_of(const lanes_t *work) {
  const level_t *level = work->level;
  if (!size_of(work, level->size / level->groups - 1, 0)) return 0;
  if (level->groups == 1) return SHIFTS;
  return (work->own ? SENDS_BACK : 0) | (work->own + 1 < work->count ? HEARS_NEXT : 0);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void reduce_on_level(exchange_t *exchange, const level_t *level, reduction_t reduction) {
  lanes_t work = plan_lanes(exchange, level, reduction);
  ROOM(room, exchange->caller, STAGES * stage_room(&work));
  work.room = room;
  mark_t left[STAGES] = {0};
  if (!level->below) exchange_compare(exchange, first_step_of(&work));
  if (level->nodes && work.count > 1 && reduction.size >= LEAST_SHARED) share_buffers(&work);
  mark_t next = pass_stage(&work, 0, false, NULL);
  for (size_t stage = 0; size_of(&work, 0, stage); stage++) {
    mark_t arrived = next;
    exchange_await(exchange, left[(stage + 1) % STAGES]);
    next = pass_stage(&work, stage + 1, false, NULL);
    exchange_await(exchange, arrived);
    size_t size = size_of(&work, work.own, stage);
    const void *result = size ? sum_stage(&work, stage, size) : NULL;
    if (work.returns) left[stage % STAGES] = pass_stage(&work, stage, true, result);
    if (size) deliver(&work, stage, size, result);
  }
  exchange_finish(exchange);
  if (work.shares_dest) buffer_complete(reduction.dest);
  if (work.shares_source || work.shares_dest) agree_on_node(&work, (places_t){0});
}

/* A reduce-scatter needs the team to be one group. */
void reduce_in_lanes(exchange_t *exchange, reduction_t reduction) {
  const leaders_t *leaders = exchange->team->leaders;
  level_t level = {.size = exchange->size,
                   exchange->rank,
                   leaders && reduction.delivery != SHMEMI_TO_SELF
                       ? runs_among(exchange->size, reduction.size)
                       : 1};
  if (leaders && leaders->most > 1)
    level =
        (level_t){.nodes = leaders, exchange->size, leaders->seats[exchange->rank], leaders->nodes};
  reduce_on_level(exchange, &level, reduction);
}

/* A reduce-scatter as a reduction of all parts, of which each PE keeps its own. In place, what it
 * writes lies no further on than what has been read. */
void reduce_and_pick(exchange_t *exchange, reduction_t reduction) {
  enum { STEP = 8 << 20 };
  size_t given = reduction.size * (size_t)exchange->size;
  size_t own = reduction.size * (size_t)exchange->rank;
  ROOM(result, exchange->caller, shmemi_min(STEP, given));
  for (size_t at = 0; at < given; at += STEP) {
    size_t part = shmemi_min(STEP, given - at);
    reduce_in_lanes(exchange, (reduction_t){own_buffer(result), buffer_at(reduction.source, at),
                                            part, reduction.combine});
    size_t start = shmemi_max(at, own);
    size_t end = shmemi_min(at + part, own + reduction.size);
    if (start < end)
      buffer_copy(buffer_at(reduction.dest, start - own), own_buffer(result + (start - at)),
                  end - start);
  }
}

/* Each rank adds its data to the total that it gets from the one before, and passes that on. */
void scan_in_chain(exchange_t *exchange, reduction_t scan) {
  int rank = exchange->rank;
  size_t step = shmemi_min(STAGE_BYTES, scan.size);
  ROOM(room, exchange->caller, (size_t)2 * STAGES * step);
  mark_t left[STAGES] = {0};
  exchange_compare(exchange, first_step_of_chain(exchange, 0));
  if (rank) exchange_receive(exchange, rank - 1, own_buffer(room), step);
  mark_t next = rank ? exchange->started : 0;
  for (size_t stage = 0, at = 0; at < scan.size; stage++, at += step) {
    size_t part = shmemi_min(step, scan.size - at);
    char *before = room + stage % STAGES * step;
    char *total = before + STAGES * step;
    mark_t arrived = next;
    exchange_await(exchange, left[(stage + 1) % STAGES]);
    if (rank) {
      exchange_receive(exchange, rank - 1, own_buffer(room + (stage + 1) % STAGES * step),
                       shmemi_min(step, scan.size - at - part));
      next = exchange->started;
    }
    buffer_copy(own_buffer(total), buffer_at(scan.source, at), part);
    exchange_await(exchange, arrived);
    if (rank) scan.combine->apply(total, before, part);
    if (rank + 1 < exchange->size) exchange_send(exchange, rank + 1, own_buffer(total), part);
    left[stage % STAGES] = exchange->started;
    if (!rank && scan.delivery == SHMEMI_EXCLUSIVE) memset(before, 0, part);
    buffer_copy(buffer_at(scan.dest, at),
                own_buffer(scan.delivery == SHMEMI_EXCLUSIVE ? before : total), part);
  }
  exchange_finish(exchange);
}

/* Each round doubles the ranks that a total covers. */
void scan_by_doubling(exchange_t *exchange, reduction_t scan) {
  int rank = exchange->rank;
  size_t step = shmemi_min(STAGE_BYTES, scan.size);
  ROOM(total, exchange->caller, 3 * step);
  char *before = total + step;
  char *coming = before + step;
  exchange_compare(exchange, 0);
  for (size_t at = 0; at < scan.size; at += step) {
    size_t part = shmemi_min(step, scan.size - at);
    buffer_copy(own_buffer(total), buffer_at(scan.source, at), part);
    memset(before, 0, part);
    for (int distance = 1; distance < exchange->size; distance *= 2) {
      if (rank + distance < exchange->size)
        exchange_send(exchange, rank + distance, own_buffer(total), part);
      if (rank >= distance) exchange_receive(exchange, rank - distance, own_buffer(coming), part);
      exchange_finish(exchange);
      if (rank < distance) continue;
      scan.combine->apply(total, coming, part);
      combine_accumulate(scan.combine, before, coming, part, distance == 1);
    }
    buffer_copy(buffer_at(scan.dest, at),
                own_buffer(scan.delivery == SHMEMI_EXCLUSIVE ? before : total), part);
  }
}
