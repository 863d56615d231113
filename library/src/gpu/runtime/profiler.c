/* Ranges for NVIDIA's and AMD's profilers. */
#include "gpu/runtime/gpu.h"

#ifdef SLABSHMEM_HIP
#include <dlfcn.h>
#include <stdlib.h>

static struct {
  int (*push)(const char *text);
  int (*pop)(void);
} roctx;

static void push(const char *text) { roctx.push(text); }
static void pop(void) { roctx.pop(); }

/* rocprofv3 sets the variable, and preloads ROCTx. PyTorch loads ROCTx with no profiler too. */
profiler_t gpu_profiler(void) {
  if (!getenv("ROCP_TOOL_LIBRARIES")) return (profiler_t){0};
  roctx.push = dlsym(RTLD_DEFAULT, "roctxRangePushA");
  roctx.pop = dlsym(RTLD_DEFAULT, "roctxRangePop");
  return roctx.push && roctx.pop ? (profiler_t){push, pop} : (profiler_t){0};
}
#else
#include <nvtx3/nvToolsExt.h>

static nvtxDomainHandle_t domain;

static void push(const char *text) {
  nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                 .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                 .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                 .message.ascii = text};
  nvtxDomainRangePushEx(domain, &event);
}

static void pop(void) { nvtxDomainRangePop(domain); }

/* With no profiler, NVTX makes no domain. */
profiler_t gpu_profiler(void) {
  if (!domain) domain = nvtxDomainCreateA("SlabSHMEM");
  return domain ? (profiler_t){push, pop} : (profiler_t){0};
}
#endif
