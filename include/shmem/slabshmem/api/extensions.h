/* The typed host routines beyond the standard: reduce-scatter, and those of the 16-bit types. */
#ifndef SHMEMI_API_EXTENSIONS_H
#define SHMEMI_API_EXTENSIONS_H

#include "../../shmem.h"
#include "halves.h"

/* clang-format off */
#define SHMEMI_EXTENSION(result, N, op, parameters, arguments) SHMEMI_EXPORT result shmemx##N##op parameters;
/* A C++ overload that is the same function, since the runtime's 16-bit types have our layout. */
#define SHMEMI_HALF_OVERLOAD(result, N, op, parameters, arguments) \
  SHMEMI_EXPORT result shmemx##N##op parameters __asm__("shmemx" #N #op);

#define SHMEMI_ORDERED_SCATTER(F, T, N) \
  SHMEMI_ON_TEAM(F, T, N, _max_reduce_scatter) SHMEMI_ON_TEAM(F, T, N, _min_reduce_scatter)
#define SHMEMI_ARITHMETIC_SCATTER(F, T, N) \
  SHMEMI_ON_TEAM(F, T, N, _sum_reduce_scatter) SHMEMI_ON_TEAM(F, T, N, _prod_reduce_scatter)
#define SHMEMI_BITWISE_SCATTER(F, T, N) \
  SHMEMI_ON_TEAM(F, T, N, _and_reduce_scatter) SHMEMI_ON_TEAM(F, T, N, _or_reduce_scatter) \
  SHMEMI_ON_TEAM(F, T, N, _xor_reduce_scatter)
#define SHMEMI_NUMBER_REDUCTIONS(F, T, N) \
  SHMEMI_ORDERED_REDUCE(F, T, N) SHMEMI_ON_TEAM(F, T, N, _sum_reduce) SHMEMI_ON_TEAM(F, T, N, _prod_reduce) \
  SHMEMI_ORDERED_SCATTER(F, T, N) SHMEMI_ARITHMETIC_SCATTER(F, T, N)
#define SHMEMI_HALF_ROUTINES(F, T, N) \
  SHMEMI_CONTIGUOUS_RMA(F, T, N, ) SHMEMI_STRIDED(F, T, N, _iput) SHMEMI_STRIDED(F, T, N, _iget) \
  SHMEMI_STORE(F, T, N, _p) SHMEMI_LOAD(F, T, N, _g) SHMEMI_MOVES(F, T, N) SHMEMI_NUMBER_REDUCTIONS(F, T, N)
/* Rank i gets the piece of sizes[i] bytes from each PE's source. See docs/collectives.md. */
#define SHMEMI_ALLTOALLV(F) \
  F(int, , _alltoallvmem, (shmem_team_t team, void *dest, size_t capacity, size_t *received, const void *source, const size_t *sizes), )

#ifdef __cplusplus
extern "C" {
#endif
SHMEMI_RMA_TYPES(SHMEMI_ORDERED_SCATTER, SHMEMI_EXTENSION)
SHMEMI_ARITHMETIC_TYPES(SHMEMI_ARITHMETIC_SCATTER, SHMEMI_EXTENSION)
SHMEMI_BITWISE_TYPES(SHMEMI_BITWISE_SCATTER, SHMEMI_EXTENSION)
SHMEMI_HALVES(SHMEMI_HALF_ROUTINES, SHMEMI_EXTENSION)
SHMEMI_ALLTOALLV(SHMEMI_EXTENSION)
#ifdef __cplusplus
}
#endif

#ifdef SHMEMI_RUNTIME_HALVES
extern "C++" {
SHMEMI_RUNTIME_HALVES(SHMEMI_HALF_ROUTINES, SHMEMI_HALF_OVERLOAD)
}
#endif
/* clang-format on */

#endif
