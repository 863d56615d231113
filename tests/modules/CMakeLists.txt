# Kernels that are compiled at run time.
add_cases_on_fake_gpu(module_register_test register_test.c)
add_job(modules.register 2 module_register_test)
add_job(modules.restart 0 "module_register_test;a_module_loses_the_job_at_its_end_and_gets_the_next")

if(gpu_backend STREQUAL "hip" OR TARGET CUDA::nvrtc)
  add_executable(module_compile_test compile_test.c)
  # Later releases of ROCm keep hipRTC in a library of its own.
  find_library(SLABSHMEM_HIPRTC hiprtc HINTS ${SLABSHMEM_HIP_INCLUDE}/../lib)
  target_link_libraries(module_compile_test PRIVATE gpu_runtime $<TARGET_NAME_IF_EXISTS:CUDA::nvrtc>
                        $<$<AND:$<STREQUAL:${gpu_backend},hip>,$<BOOL:${SLABSHMEM_HIPRTC}>>:${SLABSHMEM_HIPRTC}>)
endif()
add_job(modules.compile 0 "module_compile_test;${PROJECT_SOURCE_DIR}/include/shmem;${CMAKE_CURRENT_SOURCE_DIR}/ring.cu")
add_job(modules.compile.nvshmem 0 "module_compile_test;${PROJECT_SOURCE_DIR}/include/shmem;${CMAKE_CURRENT_SOURCE_DIR}/nvshmem_ring.cu")

if(gpu_backend STREQUAL "cuda")
  add_library(nvshmem_ring OBJECT nvshmem_ring.cu)
  set_target_properties(nvshmem_ring PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 75)
  target_link_libraries(nvshmem_ring PRIVATE slabshmem_headers)
  add_cases(cuda_modules_test cuda_modules_test.c)
  target_link_libraries(cuda_modules_test PRIVATE gpu_runtime)
  set(ptx PTX=$<TARGET_OBJECTS:nvshmem_ring>)
endif()
add_job(gpu.modules.np2 2 "cuda_modules_test;modules_and_libraries" ${ptx})
add_job(gpu.modules.tcp 2 "cuda_modules_test;modules_and_libraries" ${ptx} ${over_tcp})
