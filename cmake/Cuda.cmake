# The CUDA back end, on CMake's own CUDA language. Gpu.cmake lists what it provides.

if(NOT SLABSHMEM_NVCC)
  message(FATAL_ERROR "SLABSHMEM_GPU is cuda, but nvcc was not found; set SLABSHMEM_NVCC")
endif()
set(CMAKE_CUDA_COMPILER ${SLABSHMEM_NVCC})
if(SLABSHMEM_GPU_ARCH)
  set(CMAKE_CUDA_ARCHITECTURES ${SLABSHMEM_GPU_ARCH})
elseif(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75 90) # other cards compile the nearest PTX when a program starts
endif()
set(CMAKE_CUDA_STANDARD 17)
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)

# The static runtime loads the driver only on first use, so programs also start where there is none.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
add_library(gpu_runtime INTERFACE IMPORTED)
target_link_libraries(gpu_runtime INTERFACE CUDA::cudart_static)
set(gpu_libraries ${CUDA_cudart_static_LIBRARY} -lrt)

list(JOIN warnings "," host_warnings)
set(nvcc_flags --extended-lambda -Xcompiler=${host_warnings})
if(SLABSHMEM_WERROR)
  list(APPEND nvcc_flags -Werror=all-warnings)
endif()
# A Debug build may add -G, which conflicts with -lineinfo.
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_flags};$<$<NOT:$<CONFIG:Debug>>:-lineinfo>>")
set(gpu_compile ${CMAKE_CUDA_COMPILER} -arch=sm_75 ${nvcc_flags})

function(target_gpu_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" HOST_FLAGS)
  list(TRANSFORM arg_HOST_FLAGS PREPEND -Xcompiler=)
  target_sources(${target} PRIVATE ${arg_UNPARSED_ARGUMENTS})
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${arg_HOST_FLAGS}>")
  set_property(TARGET ${target} PROPERTY GPU_OBJECTS $<TARGET_OBJECTS:${target}>)
endfunction()
