/* Loads the PTX of nvshmem_ring.cu as a module and as a library, and runs its kernel. */
#include <dlfcn.h>
#include <nvshmem.h>

#include "harness.h"

/* The program starts where there is no driver, too. */
static void *driver;
#define DRIVER(name, ...) CHECK_EQ(((__typeof__(name) *)dlsym(driver, #name))(__VA_ARGS__), 0)

static void run_ring(CUmodule module) {
  CUfunction kernel;
  int *words = nvshmem_calloc(2, sizeof(int));
  DRIVER(cuModuleGetFunction, &kernel, module, "ring");
  DRIVER(cuLaunchKernel, kernel, 1, 1, 1, 64, 1, 1, 0, NULL, (void *[]){&words}, NULL);
  CHECK_EQ(cudaDeviceSynchronize(), 0);
  int got = left + 1;
  CHECK_EQ(nvshmem_int_g(&words[0], me), got);
  CHECK_EQ(nvshmem_int_g(&words[1], me), is_near(right) ? got : npes * (npes + 1) / 2);
  nvshmem_free(words);
}

SCENARIO(modules_and_libraries) {
  CUmodule module;
  CUlibrary library;
  if (cudaSetDevice(0)) harness_skip("there is no GPU");
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  nvshmem_init();
  harness_start();
  DRIVER(cuModuleLoad, &module, getenv("PTX"));
  CHECK_EQ(nvshmemx_cumodule_init(module), 0);
  run_ring(module);
  CHECK_EQ(nvshmemx_cumodule_finalize(module), 0);

  DRIVER(cuLibraryLoadFromFile, &library, getenv("PTX"), NULL, NULL, 0, NULL, NULL, 0);
  CHECK_EQ(nvshmemx_culibrary_init(library), 0);
  DRIVER(cuLibraryGetModule, &module, library);
  run_ring(module);
  CHECK_EQ(nvshmemx_culibrary_finalize(library), 0);
  shmem_finalize();
  nvshmem_finalize();
}
