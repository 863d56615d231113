/* Teams and their contexts and heaps. */
#include <malloc.h>
#include <pthread.h>

#include "harness.h"

static shmem_team_t split(shmem_team_t parent, int start, int stride, int size) {
  shmem_team_t team;
  CHECK_EQ(shmem_team_split_strided(parent, start, stride, size, NULL, 0, &team), 0);
  return team;
}

CASE(splits_are_relative_to_their_parent) {
  shmem_team_t reversed = split(SHMEM_TEAM_WORLD, npes - 1, -1, npes);
  shmem_team_t half = split(reversed, 0, 2, (npes + 1) / 2);
  int distance = npes - 1 - me;
  CHECK_EQ(shmem_team_my_pe(reversed), distance);
  CHECK_EQ(shmem_team_my_pe(half), (distance % 2 ? -1 : distance / 2));
  for (int rank = 0; rank < shmem_team_n_pes(half); rank++)
    CHECK_EQ(shmem_team_translate_pe(half, rank, SHMEM_TEAM_WORLD), npes - 1 - 2 * rank);
  CHECK_EQ(shmem_team_translate_pe(reversed, npes, SHMEM_TEAM_WORLD), -1);
  shmem_team_destroy(reversed);
  shmem_team_destroy(half);
}

CASE(grid_has_short_last_rows_and_columns) {
  for (int width = 1; width <= npes + 1; width++) {
    shmem_team_t row;
    shmem_team_t column;
    shmem_team_config_t config = {3};
    int in_row = 0;
    int in_column = 0;
    CHECK_EQ(shmem_team_split_2d(SHMEM_TEAM_WORLD, width, &config, SHMEM_TEAM_NUM_CONTEXTS, &row,
                                 NULL, 0, &column),
             0);
    for (int pe = 0; pe < npes; pe++) {
      in_row += pe / width == me / width;
      in_column += pe % width == me % width;
    }
    CHECK_EQ(shmem_team_my_pe(row), me % width);
    CHECK_EQ(shmem_team_n_pes(row), in_row);
    CHECK_EQ(shmem_team_my_pe(column), me / width);
    CHECK_EQ(shmem_team_n_pes(column), in_column);
    CHECK_EQ(shmem_team_get_config(column, SHMEM_TEAM_NUM_CONTEXTS, &config), 0);
    CHECK_EQ(config.num_contexts, 0);
    CHECK_EQ(shmem_team_get_config(row, SHMEM_TEAM_NUM_CONTEXTS, &config), 0);
    CHECK_EQ(config.num_contexts, 3);
    shmem_team_destroy(row);
    shmem_team_destroy(column);
  }
}

CASE(bad_splits_give_no_team) {
  shmem_team_t team = SHMEM_TEAM_WORLD;
  CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes + 1, NULL, 0, &team));
  CHECK_EQ(team, SHMEM_TEAM_INVALID);
  CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 0, 2, NULL, 0, &team));
  CHECK(shmem_team_split_strided(SHMEM_TEAM_INVALID, 0, 1, 1, NULL, 0, &team));
  CHECK(shmem_team_sync(SHMEM_TEAM_INVALID));
  CHECK_EQ(shmem_team_n_pes(SHMEM_TEAM_INVALID), -1);
}

CASE(context_and_pointer_number_pes_by_their_team) {
  static int inbox;
  shmem_team_t reversed = split(SHMEM_TEAM_WORLD, npes - 1, -1, npes);
  shmem_team_t found;
  shmem_ctx_t ctx;
  CHECK_EQ(shmem_team_create_ctx(reversed, 0, &ctx), 0);
  CHECK_EQ(shmem_ctx_get_team(ctx, &found), 0);
  CHECK_EQ(found, reversed);
  shmem_ctx_int_p(ctx, &inbox, me, me);
  shmem_ctx_pe_quiet(ctx, &me, 1);
  shmem_sync_all();
  CHECK_EQ(inbox, npes - 1 - me);
  CHECK_EQ(shmem_team_ptr(reversed, &inbox, 0), shmem_ptr(&inbox, npes - 1));
  shmem_team_destroy(reversed);
}

CASE(heap_on_a_team_outlives_the_teams_handle) {
  shmem_team_t evens = split(SHMEM_TEAM_WORLD, 0, 2, (npes + 1) / 2);
  if (evens == SHMEM_TEAM_INVALID) return;
  shmemx_heap_t heap;
  CHECK_EQ(shmemx_heap_create(evens, SHMEMX_MEM_HOST, NULL, MIB, &heap), 0);
  shmem_team_destroy(evens);
  long *count = shmemx_heap_calloc(heap, 1, sizeof *count);
  CHECK(!shmem_addr_accessible(count, 1));
  shmem_long_atomic_inc(count, 0);
  shmemx_heap_malloc(heap, 1);
  CHECK_EQ(shmem_long_atomic_fetch(count, 0), (npes + 1) / 2);
  shmemx_heap_destroy(heap);
}

enum { MOST_LISTED = 16 };

typedef struct {
  int pes[MOST_LISTED], count;
  shmem_team_t team;
} listed_t;

static int rank_in(const listed_t *list, int pe) {
  int rank = list->count - 1;
  while (rank >= 0 && list->pes[rank] != pe) rank--;
  return rank;
}

/* Any PEs in any order. Those outside make no call. */
static listed_t make_random_team(uint64_t *seed, int tag) {
  listed_t list = {.count = npes - (int)(next_random(seed) % 3 % (unsigned)npes)};
  CHECK_LT(npes, MOST_LISTED);
  for (int pe = 0; pe < npes; pe++) {
    int place = (int)(next_random(seed) % ((unsigned)pe + 1));
    list.pes[pe] = list.pes[place];
    list.pes[place] = pe;
  }
  if (rank_in(&list, me) >= 0)
    CHECK_EQ(shmemx_team_create(list.pes, list.count, tag, &list.team), 0);
  return list;
}

static void check_numbering(const listed_t *list) {
  CHECK_EQ(shmem_team_n_pes(list->team), list->count);
  CHECK_EQ(shmem_team_my_pe(list->team), rank_in(list, me));
  for (int pe = 0; pe < npes; pe++)
    CHECK_EQ(shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, list->team), rank_in(list, pe));
  for (int rank = 0; rank < list->count; rank++)
    CHECK_EQ(shmem_team_translate_pe(list->team, rank, SHMEM_TEAM_WORLD), list->pes[rank]);
}

static void check_heap_and_context(const listed_t *list) {
  shmemx_heap_t heap;
  shmem_ctx_t ctx;
  int rank = rank_in(list, me);
  CHECK_EQ(shmemx_heap_create(list->team, SHMEMX_MEM_HOST, NULL, MIB, &heap), 0);
  CHECK_EQ(shmem_team_create_ctx(list->team, 0, &ctx), 0);
  int *before = shmemx_heap_malloc(heap, sizeof(int) * (1 + MOST_LISTED));
  for (int pe = 0; pe < npes; pe++)
    CHECK_EQ(shmem_addr_accessible(before, pe), rank_in(list, pe) >= 0);
  shmem_ctx_int_p(ctx, before, me, (rank + 1) % list->count);
  shmem_ctx_quiet(ctx);
  shmem_team_sync(list->team);
  shmem_int_fcollect(list->team, before + 1, before, 1);
  for (int i = 0; i < list->count; i++) CHECK_EQ(before[1 + (i + 1) % list->count], list->pes[i]);
  shmemx_heap_destroy(heap);
}

static void check_split(const listed_t *list) {
  listed_t rest = {.count = list->count - 1};
  if (!rest.count) return;
  for (int rank = 0; rank < rest.count; rank++) rest.pes[rank] = list->pes[rest.count - rank];
  rest.team = split(list->team, rest.count, -1, rest.count);
  CHECK_EQ(rest.team == SHMEM_TEAM_INVALID, me == list->pes[0]);
  if (rest.team) check_numbering(&rest);
  shmem_team_destroy(rest.team);
}

CASE(listed_teams_overlap_and_do_what_split_ones_do) {
  enum { TEAMS = 8 };
  listed_t lists[TEAMS];
  uint64_t seed = 27;
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < TEAMS; i++) lists[i] = make_random_team(&seed, 0);
    for (const listed_t *list = lists; list < lists + TEAMS; list++) {
      if (!list->team) continue;
      check_numbering(list);
      check_heap_and_context(list);
      check_split(list);
      shmem_team_destroy(list->team);
    }
  }
}

static void *make_teams_with_tag(void *tag) {
  uint64_t seed = (uintptr_t)tag;
  for (int i = 0; i < 10; i++) {
    listed_t list = make_random_team(&seed, (int)(uintptr_t)tag);
    if (list.team) check_numbering(&list);
    shmem_team_destroy(list.team);
  }
  return NULL;
}

SCENARIO(threads_make_teams_with_their_own_tags) {
  pthread_t threads[3];
  CHECK_EQ(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &(int){0}), 0);
  harness_start();
  for (uintptr_t i = 0; i < 3; i++)
    CHECK_EQ(pthread_create(&threads[i], NULL, make_teams_with_tag, (void *)(i + 1)), 0);
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}

CASE(bad_lists_give_no_team) {
  const listed_t bad[] = {{{me}, 0}, {{me, me}, 2}, {{me, npes}, 2}, {{-1, me}, 2}, {{me + 1}, 1}};
  for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
    shmem_team_t team = SHMEM_TEAM_WORLD;
    CHECK_EQ(shmemx_team_create(bad[i].pes, bad[i].count, 0, &team), SHMEMX_ERR_INVALID);
    CHECK_EQ(team, SHMEM_TEAM_INVALID);
  }
}

SCENARIO(lists_differ_in_their_order) {
  harness_start();
  shmemx_team_create((int[]){0, me ? 1 : 2, me ? 2 : 1}, 3, 0, &(shmem_team_t){0});
}

SCENARIO(listed_pe_never_calls) {
  harness_start();
  if (me) shmemx_team_create((int[]){0, 1}, 2, 0, &(shmem_team_t){0});
}

CASE(many_teams_live_at_once_and_leak_nothing) {
  static shmem_team_t teams[1100];
  size_t used = 0;
  for (int round = 0; round < 4; round++) {
    for (int i = 0; i < 1100; i++)
      teams[i] = split(SHMEM_TEAM_WORLD, i % 2 % npes, 1, npes - i % 2 % npes);
    for (int i = 0; i < 1100; i++) shmem_team_destroy(teams[i]);
    if (round == 1) used = mallinfo2().uordblks;
  }
  /* A leak of the smallest block for each team would be larger. */
  CHECK_LT(mallinfo2().uordblks, used + 32 * KIB + mpi_pool_allowance());
}
