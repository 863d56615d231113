#include "proxy/requests.h"

#include "collectives/collectives.h"
#include "process/ending.h"

/* Do not wait for kernels' requests: the caller may be serving one, and would wait for itself. */
static void complete(const char *routine) { rma_settle(routine, ~(unsigned)PENDING_KERNELS); }

uint64_t answer_question(const char *routine, const shmemi_question_t *question, void *payload) {
  char *address = question->address;
  size_t size = question->size;
  int pe = question->pe;
  const shmemi_reduction_t *share = payload;
  uint64_t word = 0;
  switch (question->kind) {
    case SHMEMI_ASK_GET: rma_get(routine, payload, address, size, pe); return 0;
    case SHMEMI_ASK_GET_WORD: rma_get(routine, &word, address, size, pe); return word;
    case SHMEMI_ASK_FETCH: return rma_atomic(routine, address, question->atomic, pe);
    case SHMEMI_ASK_PUT_DIRECT:
      rma_put(routine, address, question_buffer(question), size, pe);
      return 0;
    case SHMEMI_ASK_CHECK: rma_locate(routine, address, size, pe, ACCESS_READ); return 0;
    case SHMEMI_ASK_EXIT: job_exit_for_kernel(pe);
    case SHMEMI_ASK_FAULT: job_fail(routine, "%s", (const char *)payload);
    case SHMEMI_ASK_PUT: rma_put(routine, address, payload, size, pe); break;
    case SHMEMI_ASK_PUT_WORD: rma_put(routine, address, &question->atomic.value, size, pe); break;
    case SHMEMI_ASK_POST: rma_atomic_nonfetching(routine, address, question->atomic, pe); break;
    case SHMEMI_ASK_REDUCE: fold_share(routine, *share, combine_for(share->fold)); break;
    case SHMEMI_ASK_LOCATE: return symmetric_name(address);
    case SHMEMI_ASK_SWAP:
      swap_bytes(routine, address, (char *)(uintptr_t)question->atomic.value, size, pe);
      break;
    case SHMEMI_ASK_QUIET: break;
  }
  if (question->waits) complete(routine);
  return 0;
}
