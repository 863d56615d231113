/* Creates UCX's context, with our defaults for its TCP transport. */
#ifndef NETWORK_UCX_CONTEXT_H
#define NETWORK_UCX_CONTEXT_H

#include "network/ucx/library.h"

/* Each of its requests has room for an int. *context is NULL after a failure. */
ucs_status_t ucx_context_create(int npes, ucp_context_h *context);

#endif
