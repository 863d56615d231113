#include "proxy/requests.h"

#include "collectives/collectives.h"
#include "process/ending.h"
#include "proxy/reader.h"

/* The requests of kernels are left out, since this may be one of them. */
static void complete(const char *routine) { rma_settle(routine, ~(unsigned)PENDING_KERNELS); }

/* Reads each part while the one before is being sent. Returns false if the kernel must send the
 * data itself. Only a heap is a safe source: a read that cudaFree holds up would fault on the
 * memory that it frees. */
static bool put_directly(const char *routine, const shmemi_question_t *put) {
  const char *source = question_buffer(put);
  rma_locate(routine, put->address, put->size, put->pe, ACCESS_WRITE);
  const segment_t *home = segment_find(source);
  if (!home || home->memory != SHMEMX_MEM_DEVICE ||
      !reader_start(source, shmemi_min(READER_BYTES, put->size)))
    return false;
  for (size_t done = 0, part = 0; done < put->size; done += part) {
    const void *bytes = reader_finish();
    if (!bytes) return false;
    part = shmemi_min(READER_BYTES, put->size - done);
    size_t rest = put->size - done - part;
    if (rest) reader_start(source + done + part, shmemi_min(READER_BYTES, rest));
    rma_put(routine, put->address + done, bytes, part, put->pe);
  }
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
    case SHMEMI_ASK_PUT_DIRECT: return put_directly(routine, question);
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
