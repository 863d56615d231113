#include "process/eager_loading.h"

#include <stdlib.h>
#include <string.h>

#include "bootstrap/launchers.h"
#include "process/executable.h"

void eager_loading_request(void) {
  if (executable()->links_library) setenv("CUDA_MODULE_LOADING", "EAGER", 0);
}

/* The program may start CUDA before it starts the job, so the environment is asked at the load. */
__attribute__((constructor(101))) static void request_at_load(void) {
  const char *transport = getenv("ROCSHMEM_TRANSPORT");
  bool is_all_remote = transport && (strcasestr(transport, "mpi") || strcasestr(transport, "ucx"));
  if (is_all_remote || launchers_may_span_nodes()) eager_loading_request();
}
