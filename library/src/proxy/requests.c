#include "proxy/requests.h"

#include "base/log.h"
#include "bootstrap/node.h"
#include "messages/unsettled.h"
#include "process/ending.h"
#include "proxy/handoffs.h"
#include "rma/rma.h"

/* Do not wait for kernels' requests: the caller may be serving one, and would wait for itself. */
static void complete(const char *routine) { rma_settle(routine, ~(unsigned)PENDING_KERNELS); }

/* What a kernel calls a place in symmetric memory, or 0 for private memory. */
static uint64_t symmetric_name(const void *address) {
  const segment_t *segment = segment_find(address);
  if (!segment) return 0;
  return shmemi_symmetric_name(segment_short_key(segment),
                               (uint64_t)((const char *)address - segment->base));
}

static void swap_bytes(const char *routine, char *remote, char *own, size_t size, int pe) {
  char theirs[16 << 10];
  for (size_t done = 0; done < size; done += sizeof theirs) {
    size_t part = shmemi_min(sizeof theirs, size - done);
    rma_get(routine, theirs, remote + done, part, pe);
    rma_put(routine, remote + done, own + done, part, pe);
    rma_put(routine, own + done, theirs, part, node.pe);
  }
}

bool request_is_valid(const shmemi_request_t *request, const void *payload) {
  access_t access = ACCESS_WRITE;
  place_t place;
  switch (request->kind) {
    case SHMEMI_ASK_QUIET:
    case SHMEMI_ASK_EXIT:
    case SHMEMI_ASK_COLLECTIVE:
    case SHMEMI_ASK_LOCATE: return true;
    case SHMEMI_ASK_FAULT: return fail_because(false, "%s", (const char *)payload);
    case SHMEMI_ASK_GET:
    case SHMEMI_ASK_GET_WORD:
    case SHMEMI_ASK_CHECK: access = ACCESS_READ; break;
    case SHMEMI_ASK_FETCH:
      if (request->atomic.op == SHMEMI_ATOMIC_FETCH) access = ACCESS_READ;
      break;
    default: break;
  }
  return route_find(request->address, request->size, request->pe, access, &place);
}

uint64_t request_serve(const char *routine, const shmemi_request_t *request, void *payload) {
  char *address = request->address;
  size_t size = request->size;
  int pe = request->pe;
  uint64_t word = 0;
  unsettled_fence(); /* a kernel's own fences do not come here */
  switch (request->kind) {
    case SHMEMI_ASK_GET: rma_get(routine, payload, address, size, pe); return 0;
    case SHMEMI_ASK_GET_WORD: rma_get(routine, &word, address, size, pe); return word;
    case SHMEMI_ASK_FETCH: return rma_atomic(routine, address, request->atomic, pe);
    case SHMEMI_ASK_PUT_DIRECT:
      rma_put(routine, address, request_buffer(request), size, pe);
      return 0;
    case SHMEMI_ASK_CHECK: rma_locate(routine, address, size, pe, ACCESS_READ); return 0;
    case SHMEMI_ASK_EXIT: job_exit_for_kernel(pe);
    case SHMEMI_ASK_FAULT: job_fail(routine, "%s", (const char *)payload);
    case SHMEMI_ASK_PUT: rma_put(routine, address, payload, size, pe); break;
    case SHMEMI_ASK_PUT_WORD: rma_put(routine, address, &request->atomic.value, size, pe); break;
    case SHMEMI_ASK_POST: rma_atomic_nonfetching(routine, address, request->atomic, pe); break;
    case SHMEMI_ASK_COLLECTIVE: return handoffs_start(payload);
    case SHMEMI_ASK_LOCATE: return symmetric_name(address);
    case SHMEMI_ASK_SWAP: swap_bytes(routine, address, request_buffer(request), size, pe); break;
    case SHMEMI_ASK_QUIET: break;
  }
  /* Nothing overtakes a write to another node, so that may stay under way. */
  bool is_write = request->kind == SHMEMI_ASK_PUT || request->kind == SHMEMI_ASK_PUT_WORD ||
                  request->kind == SHMEMI_ASK_POST;
  if (request->waits && (!is_write || node_holds(pe))) complete(routine);
  return 0;
}
