/* A quick hash with which PEs compare values. It is not cryptographic. */
#ifndef BASE_DIGEST_H
#define BASE_DIGEST_H

#include <stdint.h>

static inline uint64_t digest_add(uint64_t digest, uint64_t value) {
  digest = (digest + value + 1) * 0x9e3779b97f4a7c15U;
  return digest ^ digest >> 32;
}

static inline uint64_t digest_add_text(uint64_t digest, const char *text) {
  for (; *text; text++) digest = digest_add(digest, (uint64_t)*text);
  return digest;
}

#endif
