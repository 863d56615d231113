/* A profiler that prints each range between angle brackets. */
#include <stdio.h>

#ifdef SLABSHMEM_HIP
int roctxRangePushA(const char *text) { return printf("<%s", text); }
int roctxRangePop(void) { return printf(">"); }
#else
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

static nvtxDomainHandle_t create_domain(const char *name) { return (nvtxDomainHandle_t)name; }

static int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
  return domain ? printf("<%s", event->message.ascii) : -1;
}

static int pop(nvtxDomainHandle_t domain) { return domain ? printf(">") : -1; }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable functions;
  unsigned count;
  if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &functions, &count)) return 0;
  *functions[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create_domain;
  *functions[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)(void (*)(void))push;
  *functions[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)(void (*)(void))pop;
  return 1;
}
#endif
