# Chooses the GPU back end, and sets gpu_backend. Cuda.cmake and Hip.cmake each provide:
#   gpu_runtime         a target with the runtime's headers and libraries
#   gpu_libraries       the same libraries, as pkg-config names them
#   gpu_compile         the compiler with its flags, for code that is built outside CMake
#   target_gpu_sources  a function (TARGET SOURCES... HOST_FLAGS flags...) that adds .cu files to a
#                       target, and names their objects in its property GPU_OBJECTS

if(CMAKE_CUDA_COMPILER)
  set(SLABSHMEM_NVCC ${CMAKE_CUDA_COMPILER})
endif()
find_program(SLABSHMEM_NVCC NAMES $ENV{CUDACXX} nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH
             PATHS /usr/local/cuda PATH_SUFFIXES bin)
find_program(SLABSHMEM_HIPCC hipcc HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES bin)

set(gpu_backend ${SLABSHMEM_GPU})
if(gpu_backend STREQUAL "auto")
  if(SLABSHMEM_HIPCC AND (EXISTS /dev/kfd OR NOT SLABSHMEM_NVCC))
    set(gpu_backend hip)
  elseif(SLABSHMEM_NVCC)
    set(gpu_backend cuda)
  else()
    set(gpu_backend none)
  endif()
endif()
message(STATUS "SlabSHMEM GPU support: ${gpu_backend}")

if(gpu_backend STREQUAL "cuda")
  include(${CMAKE_CURRENT_LIST_DIR}/Cuda.cmake)
elseif(gpu_backend STREQUAL "hip")
  include(${CMAKE_CURRENT_LIST_DIR}/Hip.cmake)
elseif(NOT gpu_backend STREQUAL "none")
  message(FATAL_ERROR "SLABSHMEM_GPU is '${SLABSHMEM_GPU}'; it takes auto, hip, cuda or none")
endif()
