/* Creates UCX's context, with the features and the defaults that suit the transports it finds. */
#ifndef NETWORK_UCX_CONTEXT_H
#define NETWORK_UCX_CONTEXT_H

#include "network/ucx/library.h"

typedef struct {
  ucp_context_h handle; /* NULL after a failure */
  bool has_rdma;        /* a transport whose puts and gets are one-sided */
  bool has_events;      /* a worker can sleep until traffic comes */
} ucx_context_t;

/* Each of its requests has room for an int. */
ucs_status_t ucx_context_create(int npes, ucx_context_t *context);

/* The type of GPU memory that all RDMA devices can register, or UCS_MEMORY_TYPE_UNKNOWN. */
ucs_memory_type_t ucx_gpu_memory(void);

#endif
