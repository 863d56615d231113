/* The binary layout of DLPack 1, through which array libraries share memory. */
#ifndef PYTHON_DLPACK_H
#define PYTHON_DLPACK_H

#include <stdint.h>

enum {
  DLPACK_CPU = 1,
  DLPACK_CUDA = 2,
  DLPACK_CUDA_PINNED = 3,
  DLPACK_ROCM = 10,
  DLPACK_ROCM_PINNED = 11,
  DLPACK_CUDA_MANAGED = 13
};

enum { DLPACK_INT, DLPACK_UINT, DLPACK_FLOAT, DLPACK_COMPLEX = 5, DLPACK_BOOL };

typedef struct {
  void *data;
  int32_t device_type, device_id;
  int32_t ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape;
  int64_t *strides; /* in elements; NULL means contiguous */
  uint64_t byte_offset;
} dlpack_tensor_t;

/* A consumer renames the capsule when it takes the tensor, and calls `release` when it is done. */
#define DLPACK_LEGACY_CAPSULE "dltensor"
typedef struct dlpack_legacy {
  dlpack_tensor_t tensor;
  void *owner;
  void (*release)(struct dlpack_legacy *);
} dlpack_legacy_t;

enum { DLPACK_READ_ONLY = 1, DLPACK_COPIED = 2 }; /* the flags below */

#define DLPACK_VERSIONED_CAPSULE "dltensor_versioned"
typedef struct dlpack_versioned {
  uint32_t major, minor;
  void *owner;
  void (*release)(struct dlpack_versioned *);
  uint64_t flags;
  dlpack_tensor_t tensor;
} dlpack_versioned_t;

/* A class offers this table in a capsule, as its attribute __dlpack_c_exchange_api__. */
#define DLPACK_EXCHANGE_CAPSULE "dlpack_exchange_api"
typedef struct {
  uint32_t major, minor;
  void *older_table, *allocate, *export, *import;
  /* May be NULL. The shape and strides stay valid until Python runs again. Returns 0 or -1. */
  int (*describe)(void *array, dlpack_tensor_t *description);
} dlpack_exchange_t;

#endif
