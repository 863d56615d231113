#include "harness.h"

#include <complex.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_CASES = 256, SKIPPED = 77 };

int me, npes, right, left;

static struct {
  const char *name;
  void (*run)(void);
  bool is_started;
} cases[MOST_CASES];
static int case_count;
static const char *current;

void harness_add(const char *name, void (*run)(void), bool is_started) {
  cases[case_count].name = name;
  cases[case_count].run = run;
  cases[case_count++].is_started = is_started;
}

void harness_start(void) {
  shmem_init();
  me = shmem_my_pe();
  npes = shmem_n_pes();
  right = (me + 1) % npes;
  left = (me + npes - 1) % npes;
}

void harness_fail(const char *file, int line, const char *condition) {
  fprintf(stderr, "%s:%d: %s failed on PE %d of %d: %s\n", file, line, current, me, npes,
          condition);
  shmem_global_exit(3);
}

void harness_fail_comparison(const char *file, int line, const char *condition, value_text_t a,
                             value_text_t b) {
  char message[1024];
  snprintf(message, sizeof message, "%s, with the values %s and %s", condition, a.text, b.text);
  harness_fail(file, line, message);
}

__attribute__((format(printf, 1, 2))) static value_text_t text_of(const char *format, ...) {
  value_text_t value;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(value.text, sizeof value.text, format, arguments);
  va_end(arguments);
  return value;
}

value_text_t signed_text(long long value) { return text_of("%lld", value); }
value_text_t unsigned_text(unsigned long long value) { return text_of("%llu", value); }
value_text_t real_text(long double value) { return text_of("%.21Lg", value); }
value_text_t pointer_text(const volatile void *value) { return text_of("%p", (void *)value); }

value_text_t complex_text(double _Complex value) {
  return text_of("%.17g%+.17gi", creal(value), cimag(value));
}

void harness_skip(const char *reason) {
  printf("skipped: %s\n", reason);
  shmem_global_exit(SKIPPED);
}

uint64_t next_random(uint64_t *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return *state >> 24;
}

static unsigned char byte_at(size_t index, uint64_t tag) {
  return (unsigned char)((index + (tag << 40) + tag) * 0x9e3779b97f4a7c15U >> 56);
}

void fill(void *bytes, size_t size, uint64_t tag) {
  for (size_t i = 0; i < size; i++) ((unsigned char *)bytes)[i] = byte_at(i, tag);
}

bool is_filled(const void *bytes, size_t size, uint64_t tag) {
  for (size_t i = 0; i < size; i++)
    if (((const unsigned char *)bytes)[i] != byte_at(i, tag)) return false;
  return true;
}

size_t process_figure(const char *name) {
  char line[256];
  size_t figure = SIZE_MAX;
  FILE *status = fopen("/proc/self/status", "r");
  CHECK(status);
  while (fgets(line, sizeof line, status))
    if (strncmp(line, name, strlen(name)) == 0)
      figure = strtoul(line + strlen(name) + 1, NULL, 10) * KIB;
  fclose(status);
  CHECK_NE(figure, SIZE_MAX);
  return figure;
}

bool is_in_library(const void *code) {
  Dl_info object;
  return dladdr(code, &object) && strstr(object.dli_fname, "libslabshmem");
}

size_t mpi_pool_allowance(void) {
  return shmem_team_n_pes(SHMEM_TEAM_SHARED) < npes ? 256 * KIB : 0;
}

bool is_near(int pe) {
  return shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) >= 0;
}

int main(int argc, char **argv) {
  int count = 0;
  for (int i = 0; i < case_count; i++) {
    if (argc > 1 ? strcmp(argv[1], cases[i].name) != 0 : !cases[i].is_started) continue;
    current = cases[i].name;
    if (!cases[i].is_started) {
      cases[i].run();
      return 0;
    }
    if (!count++) harness_start();
    size_t used = shmemx_heap_stat(SHMEMX_HEAP_DEFAULT, SHMEMX_STAT_USED);
    cases[i].run();
    shmem_barrier_all();
    CHECK_EQ(shmemx_heap_stat(SHMEMX_HEAP_DEFAULT, SHMEMX_STAT_USED), used);
    if (me == 0) printf("ok %s\n", current);
  }
  if (!count) fputs("no such case\n", stderr);
  shmem_finalize();
  return !count;
}

shmem_team_t shuffled_team(int size) {
  shmem_team_t team = SHMEM_TEAM_INVALID;
  int *pes = malloc((size_t)size * sizeof *pes);
  CHECK(pes);
  for (int rank = 0; rank < size; rank++) pes[rank] = (rank ^ 1) < size ? rank ^ 1 : rank;
  if (me < size) CHECK_EQ(shmemx_team_create(pes, size, 0, &team), 0);
  free(pes);
  return team;
}
