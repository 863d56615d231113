/* The start through an allgather that the program supplies. */
#include "base/log.h"
#include "base/system/os.h"
#include "bootstrap/bootstrap.h"

static struct {
  shmemx_allgather_t function;
  void *context;
} callback;

static int allgather(const void *own, void *all, size_t size) {
  int result = callback.function(callback.context, own, all, size);
  return result ? fail_because(SHMEMX_ERR_SYSTEM, "the allgather callback returned %d", result)
                : SHMEMX_SUCCESS;
}

static const bootstrap_ops_t OPS = {allgather};

/* What a process has passed. npes is never 0, so an entry of zeros was not gathered. */
typedef struct {
  int pe, npes;
} claim_t;

/* Every process sees the same claims, so all come to the same result. */
static int check_claims(const claim_t *claims, size_t capacity, claim_t own) {
  int count = 0;
  while ((size_t)count < capacity && claims[count].npes) count++;
  for (int i = 0; i < count; i++)
    if (claims[i].npes != claims[0].npes)
      return fail_because(SHMEMX_ERR_INVALID, "the counts differ: PE %d says %d PEs, and PE %d %d",
                          claims[0].pe, claims[0].npes, claims[i].pe, claims[i].npes);
  if (count != own.npes)
    return fail_because(SHMEMX_ERR_INVALID,
                        "the counts differ: npes is %d, but the callback gathers from %d", own.npes,
                        count);
  for (int i = 0; i < count; i++) {
    int pe = claims[i].pe;
    if (pe == i) continue;
    if (pe >= 0 && pe < count && claims[pe].pe == pe)
      return fail_because(SHMEMX_ERR_INVALID, "two processes claim to be PE %d", pe);
    return fail_because(SHMEMX_ERR_INVALID,
                        "the callback puts PE %d in place %d; it must gather in the PEs' order", pe,
                        i);
  }
  return SHMEMX_SUCCESS;
}

int bootstrap_open_callback(bootstrap_t *bootstrap, shmemx_allgather_t function, void *context,
                            int pe, int npes) {
  /* If npes is too small, the callback writes more entries than that. Untouched room is free. */
  enum { SPARE_ENTRIES = 1 << 20 };
  if (!function) return fail_because(SHMEMX_ERR_INVALID, "the allgather callback is NULL");
  size_t capacity = (size_t)npes + SPARE_ENTRIES;
  claim_t own = {pe, npes};
  claim_t *claims = os_map_private(capacity * sizeof own);
  if (!claims) return SHMEMX_ERR_NO_MEMORY;
  callback.function = function;
  callback.context = context;
  int status = allgather(&own, claims, sizeof own);
  if (!status) status = check_claims(claims, capacity, own);
  os_unmap(claims, capacity * sizeof own);
  *bootstrap = (bootstrap_t){&OPS, pe, npes};
  return status;
}
