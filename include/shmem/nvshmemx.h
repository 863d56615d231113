// NVSHMEM's extensions. NVSHMEM's own <nvshmem.h> declares many of them, so ours declares all.
#include "nvshmem.h"
