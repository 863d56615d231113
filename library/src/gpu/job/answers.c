#include "gpu/job/answers.h"

#include "collectives/collectives.h"
#include "process/ending.h"
#include "transport/staging/gpu_access.h"

/* The requests of kernels are left out, since this may be one of them. */
static void complete(const char *routine) { rma_settle(routine, ~(unsigned)PENDING_KERNELS); }

/* Returns whether the copy engine reaches the buffer. Shared and local memory are unknown to it. */
static bool copy_directly(const char *routine, const shmemi_question_t *question) {
  void *buffer = question_buffer(question);
  gpu_memory_t kind = gpu_kind_of(buffer);
  if (kind != GPU_DEVICE && kind != GPU_PINNED) return false;
  if (question->kind == SHMEMI_ASK_GET_DIRECT) {
    rma_get(routine, buffer, question->address, question->size, question->pe);
    return true;
  }
  rma_put(routine, question->address, buffer, question->size, question->pe);
  if (node_holds(question->pe)) complete(routine); /* or the kernel's stores could overtake it */
  return true;
}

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
    case SHMEMI_ASK_GET_DIRECT: return copy_directly(routine, question);
    case SHMEMI_ASK_CHECK: rma_locate(routine, address, size, pe, ACCESS_READ); return 0;
    case SHMEMI_ASK_EXIT: job_exit_for_kernel(pe);
    case SHMEMI_ASK_FAULT: job_fail(routine, "%s", (const char *)payload);
    case SHMEMI_ASK_PUT: rma_put(routine, address, payload, size, pe); break;
    case SHMEMI_ASK_PUT_WORD: rma_put(routine, address, &question->atomic.value, size, pe); break;
    case SHMEMI_ASK_POST: rma_atomic_nonfetching(routine, address, question->atomic, pe); break;
    case SHMEMI_ASK_REDUCE: fold_share(routine, *share, combine_for(share->fold)); break;
    case SHMEMI_ASK_QUIET: break;
  }
  if (question->waits) complete(routine);
  return 0;
}
