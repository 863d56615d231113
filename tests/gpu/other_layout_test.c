/* A program whose headers have another layout than the library's must stop with a message, though
 * it has no kernel. */
#include <slabshmem/abi/job.h>

#include "harness.h"

enum { OTHER_LAYOUT = SHMEMI_JOB_LAYOUT + 1 };
#define SHMEMI_JOB_LAYOUT OTHER_LAYOUT
#include <shmemx_device.h>

SCENARIO(put) {
  static int word;
  harness_start();
  shmemx_dev_int_p(&word, 1, me);
}

SCENARIO(sync_all) {
  harness_start();
  shmemx_dev_sync_all();
}
