/* The notifier: the first thread of a block hands a pointer to all the others. */
#ifndef SHMEMI_ARCH_BLOCK_BROADCAST_H
#define SHMEMI_ARCH_BLOCK_BROADCAST_H

#include "lanes.h"

SHMEMI_INLINE void *shmemi_block_broadcast(void *pointer) {
#if defined(SHMEMI_EMULATED)
  void **word = shmemi_emulated_block_word();
#elif defined(SHMEMI_ON_CPU)
  void **word = &pointer;
#else
  __shared__ void *word[1];
#endif
  shmemi_block_sync(); /* all have read the previous one */
  if (shmemi_shape().thread == 0) *word = pointer;
  shmemi_block_sync();
  return *word;
}

#endif
