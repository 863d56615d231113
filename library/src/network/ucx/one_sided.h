/* Puts and gets that the target's network card serves. */
#ifndef NETWORK_UCX_ONE_SIDED_H
#define NETWORK_UCX_ONE_SIDED_H

#include "bootstrap/network.h"

/* An operation of network_t. */
const one_sided_t *ucx_one_sided(void);

#endif
