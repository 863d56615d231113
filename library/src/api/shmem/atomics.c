/* Atomics of every type, under their present and their deprecated names, and signal words. */
#include "api/sessions.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a narrow value is the start of a word");

/* clang-format off */
#define BITS(T, x) ((union { uint64_t word; T typed; uint32_t narrow; }){.typed = (x)})
#define WORD(T, x) (sizeof(T) == sizeof(uint64_t) ? BITS(T, x).word : BITS(T, x).narrow)
#define REQUEST(T, op, x, cond) ((atomic_t){WORD(T, x), WORD(T, cond), op, sizeof(T)})
#define FETCH(T, at, op, x, cond) \
  ((union { uint64_t word; T typed; }){session_fetch(NAME, ctx, at, REQUEST(T, op, x, cond), pe)}).typed
#define UPDATE(T, at, op, x) session_update(NAME, ctx, at, REQUEST(T, op, x, 0), pe)
#define UPDATE_NOW(T, at, op, x) session_flush(ctx); rma_atomic_nonfetching(NAME, at, REQUEST(T, op, x, 0), pe)
#define FETCH_LATER(T, at, op, x, cond) session_start_fetch(NAME, ctx, fetch, at, REQUEST(T, op, x, cond), pe)

#define COUNT(F, T, N, op) F(void, N, op, (T *dest, int pe), )
#define FETCH_COUNT(F, T, N, op) F(T, N, op, (T *dest, int pe), )
#define COMPARE(F, T, N, op) F(T, N, op, (T *dest, T cond, T value, int pe), )
#define LOAD_LATER(F, T, N, op) F(void, N, op, (T *fetch, const T *source, int pe), )
#define COUNT_LATER(F, T, N, op) F(void, N, op, (T *fetch, T *dest, int pe), )
#define EXCHANGE_LATER(F, T, N, op) F(void, N, op, (T *fetch, T *dest, T value, int pe), )
#define COMPARE_LATER(F, T, N, op) F(void, N, op, (T *fetch, T *dest, T cond, T value, int pe), )
#define SIGNAL(F, T, N, op) F(void, N, op, (T *sig_addr, T signal, int pe), )

#define UPDATES(DEFINE, T, N, op, update, exchange) \
  DEFINE(SHMEMI_STORE, T, N, update, UPDATE(T, dest, op, value)) \
  DEFINE(SHMEMI_EXCHANGE, T, N, exchange, return FETCH(T, dest, op, value, 0))
#define OPERATION(T, N, op, name) \
  UPDATES(TYPED_WITH_CTX, T, N, op, _atomic##name, _atomic_fetch##name) \
  TYPED_WITH_CTX(EXCHANGE_LATER, T, N, _atomic_fetch##name##_nbi, FETCH_LATER(T, dest, op, value, 0))

#define COUNTING(DEFINE, T, N, fetch_inc, inc, compare_swap) \
  DEFINE(FETCH_COUNT, T, N, fetch_inc, return FETCH(T, dest, SHMEMI_ATOMIC_ADD, 1, 0)) \
  DEFINE(COUNT, T, N, inc, UPDATE(T, dest, SHMEMI_ATOMIC_ADD, 1)) \
  DEFINE(COMPARE, T, N, compare_swap, return FETCH(T, dest, SHMEMI_ATOMIC_COMPARE_SWAP, value, cond))
#define EXCHANGES(DEFINE, T, N, load, set, swap) \
  DEFINE(SHMEMI_LOAD, T, N, load, return FETCH(T, source, SHMEMI_ATOMIC_FETCH, 0, 0)) \
  DEFINE(SHMEMI_STORE, T, N, set, UPDATE(T, dest, SHMEMI_ATOMIC_SET, value)) \
  DEFINE(SHMEMI_EXCHANGE, T, N, swap, return FETCH(T, dest, SHMEMI_ATOMIC_SWAP, value, 0))

#define STANDARD(unused, T, N) \
  COUNTING(TYPED_WITH_CTX, T, N, _atomic_fetch_inc, _atomic_inc, _atomic_compare_swap) \
  OPERATION(T, N, SHMEMI_ATOMIC_ADD, _add) \
  TYPED_WITH_CTX(COUNT_LATER, T, N, _atomic_fetch_inc_nbi, FETCH_LATER(T, dest, SHMEMI_ATOMIC_ADD, 1, 0)) \
  TYPED_WITH_CTX(COMPARE_LATER, T, N, _atomic_compare_swap_nbi, \
                 FETCH_LATER(T, dest, SHMEMI_ATOMIC_COMPARE_SWAP, value, cond))
#define EXTENDED(unused, T, N) \
  EXCHANGES(TYPED_WITH_CTX, T, N, _atomic_fetch, _atomic_set, _atomic_swap) \
  TYPED_WITH_CTX(LOAD_LATER, T, N, _atomic_fetch_nbi, FETCH_LATER(T, source, SHMEMI_ATOMIC_FETCH, 0, 0)) \
  TYPED_WITH_CTX(EXCHANGE_LATER, T, N, _atomic_swap_nbi, FETCH_LATER(T, dest, SHMEMI_ATOMIC_SWAP, value, 0))
#define BITWISE(unused, T, N) \
  OPERATION(T, N, SHMEMI_ATOMIC_AND, _and) OPERATION(T, N, SHMEMI_ATOMIC_OR, _or) OPERATION(T, N, SHMEMI_ATOMIC_XOR, _xor)
#define OLD_STANDARD(unused, T, N) \
  COUNTING(TYPED, T, N, _finc, _inc, _cswap) UPDATES(TYPED, T, N, SHMEMI_ATOMIC_ADD, _add, _fadd)
#define OLD_EXTENDED(unused, T, N) EXCHANGES(TYPED, T, N, _fetch, _set, _swap)

SHMEMI_AMO_TYPES(STANDARD, )
SHMEMI_EXTENDED_AMO_TYPES(EXTENDED, )
SHMEMI_BITWISE_AMO_TYPES(BITWISE, )
SHMEMI_AMO_TYPES(OLD_STANDARD, )
SHMEMI_EXTENDED_AMO_TYPES(OLD_EXTENDED, )

TYPED_WITH_CTX(SIGNAL, uint64_t, , _signal_add, UPDATE_NOW(uint64_t, sig_addr, SHMEMI_ATOMIC_ADD, signal))
TYPED_WITH_CTX(SIGNAL, uint64_t, , _signal_set, UPDATE_NOW(uint64_t, sig_addr, SHMEMI_ATOMIC_SET, signal))

ROUTINE(uint64_t, shmem_signal_fetch, (const uint64_t *sig_addr)) {
  shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
  int pe = node.pe;
  return FETCH(uint64_t, sig_addr, SHMEMI_ATOMIC_FETCH, 0, 0);
}
/* clang-format on */
