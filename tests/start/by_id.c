/* Preloaded by run_by_id.sh. Turns a program's shmem_init into a start from a unique id, so that
 * every test program can run as a job with no launcher. The id travels through a file. */
#include <pshmem.h>
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor)) static void spare_children(void) { unsetenv("LD_PRELOAD"); }

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "by_id: cannot %s\n", what);
  exit(4);
}

static const char *variable(const char *name) {
  const char *value = getenv(name);
  require(value != NULL, "run without run_by_id.sh");
  return value;
}

static void publish(const char *path, shmemx_uniqueid_t *id) {
  char draft[1100];
  snprintf(draft, sizeof draft, "%s.draft", path);
  FILE *file = fopen(draft, "w");
  require(file && shmemx_get_uniqueid(id) == 0 && fwrite(id, sizeof *id, 1, file) == 1 &&
              fclose(file) == 0 && rename(draft, path) == 0,
          "write the id");
}

static void fetch(const char *path, shmemx_uniqueid_t *id) {
  FILE *file;
  for (int tries = 0; !(file = fopen(path, "r")) && tries < 60000; tries++) usleep(1000);
  require(file && fread(id, sizeof *id, 1, file) == 1 && fclose(file) == 0, "read the id");
}

void shmem_init(void) {
  static int jobs;
  int is_active;
  shmem_query_initialized(&is_active);
  if (is_active) {
    pshmem_init();
    return;
  }
  char path[1024];
  shmemx_uniqueid_t id;
  int pe = (int)strtol(variable("BY_ID_PE"), NULL, 10);
  snprintf(path, sizeof path, "%s/id%d", variable("BY_ID_FOLDER"), jobs++);
  (pe == 0 ? publish : fetch)(path, &id);
  require(shmemx_init_uniqueid(&id, pe, (int)strtol(variable("BY_ID_NPES"), NULL, 10)) == 0,
          "start");
}
