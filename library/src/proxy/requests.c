#include "proxy/requests.h"

#include "base/log.h"
#include "bootstrap/node.h"
#include "collectives/collectives.h"
#include "collectives/direct.h"
#include "messages/unsettled.h"
#include "process/ending.h"
#include "proxy/handoffs.h"

/* Do not wait for kernels' requests: the caller may be serving one, and would wait for itself. */
static void complete(const char *routine) { rma_settle(routine, ~(unsigned)PENDING_KERNELS); }

bool request_is_valid(const shmemi_request_t *request, const void *payload) {
  const shmemi_reduction_t *share = payload;
  access_t access = ACCESS_WRITE;
  place_t place;
  switch (request->kind) {
    case SHMEMI_ASK_QUIET:
    case SHMEMI_ASK_EXIT:
    case SHMEMI_ASK_COLLECTIVE:
    case SHMEMI_ASK_LOCATE: return true;
    case SHMEMI_ASK_FAULT: return fail_because(false, "%s", (const char *)payload);
    case SHMEMI_ASK_REDUCE:
      return !share->size ||
             (route_find(share->source, share->size, node.pe, ACCESS_READ, &place) &&
              route_find(share->dest, share->size, node.pe, ACCESS_NONE, &place));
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
  const shmemi_reduction_t *share = payload;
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
    case SHMEMI_ASK_REDUCE: reduce_share(routine, *share, combine_for(share->reducer)); break;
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
