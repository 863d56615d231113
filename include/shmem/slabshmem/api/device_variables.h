/* Tells the library of a source's __device__ variables, so that it can refuse their stand-ins on
 * the host. The code that nvcc appends to each source registers them with the CUDA runtime, which
 * is usually linked statically. So the call is renamed here. For HIP the library intercepts it. */
#ifndef SHMEMI_API_DEVICE_VARIABLES_H
#define SHMEMI_API_DEVICE_VARIABLES_H

#ifdef __cplusplus
extern "C" {
#endif

SHMEMI_EXPORT void shmemi_note_device_variable(const void *address, size_t size, const char *name);

#if defined(__NVCC__) && !defined(__CUDA_ARCH__) && !defined(SHMEMI_JOB_IS_FILLED_DIRECTLY)
typedef void shmemi_register_t(void **, char *, char *, const char *, int, size_t, int, int);
shmemi_register_t __cudaRegisterVar __asm__("shmemi_register_variable");
shmemi_register_t shmemi_runtime_register __asm__("__cudaRegisterVar");

__attribute__((weak, visibility("hidden"))) void shmemi_register_variable(
    void **module, char *address, char *symbol, const char *name, int is_external, size_t size,
    int is_constant, int is_global) {
  shmemi_note_device_variable(address, size, name);
  shmemi_runtime_register(module, address, symbol, name, is_external, size, is_constant, is_global);
}
#endif

#ifdef __cplusplus
}
#endif

#endif
