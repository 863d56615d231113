/* Shows the version, the settings, each PE's placement and the default heap. */
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] =
    "Usage: shmem-info [--help | --version]\n"
    "Shows the settings, the placement and the default heap that a program would get.\n"
    "For a whole job, run: oshrun -np N shmem-info\n";

int main(int argc, char **argv) {
  if (argc == 2 && strcmp(argv[1], "--version") == 0) {
    puts("shmem-info (SlabSHMEM) " SLABSHMEM_VERSION);
    return 0;
  }
  if (argc > 1) {
    int is_help = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;
    fputs(USAGE, is_help ? stdout : stderr);
    return is_help ? 0 : 2;
  }
  setenv("SHMEM_INFO", "1", 1);
  shmem_init();
  if (shmem_my_pe() == 0)
    printf("Default heap: %s, up to %.1f MiB on each PE\n",
           shmemx_heap_strategy(SHMEMX_HEAP_DEFAULT),
           (double)shmemx_heap_stat(SHMEMX_HEAP_DEFAULT, SHMEMX_STAT_SIZE) / (1 << 20));
  shmem_finalize();
  return 0;
}
