/* Teams and their contexts and heaps. */
#include <malloc.h>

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
