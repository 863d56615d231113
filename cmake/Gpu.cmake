# Chooses the GPU back end. Sets gpu_backend, and with a GPU the target gpu_runtime.
# The compilers run as custom commands, since CMake's HIP language fails on Debian's layout.

find_program(SLABSHMEM_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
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

set(architectures ${SLABSHMEM_GPU_ARCH})
if(gpu_backend STREQUAL "cuda")
  if(NOT SLABSHMEM_NVCC)
    message(FATAL_ERROR "SLABSHMEM_GPU is cuda, but nvcc was not found; set SLABSHMEM_NVCC")
  endif()
  file(REAL_PATH ${SLABSHMEM_NVCC} compiler)
  cmake_path(GET compiler PARENT_PATH tools)
  find_path(SLABSHMEM_CUDA_INCLUDE cuda_runtime_api.h HINTS ${tools}/../include /usr/local/cuda/include REQUIRED)
  find_library(SLABSHMEM_CUDART cudart_static HINTS ${tools}/.. /usr/local/cuda PATH_SUFFIXES lib64 lib REQUIRED)
  set(gpu_include ${SLABSHMEM_CUDA_INCLUDE})
  # The static runtime loads the driver only when asked, so programs start where there is none.
  set(gpu_libraries ${SLABSHMEM_CUDART} ${CMAKE_DL_LIBS} rt)

  list(JOIN warnings "," host_warnings)
  set(gpu_compile ${SLABSHMEM_NVCC} -lineinfo -Xcompiler=${host_warnings})
  if(SLABSHMEM_WERROR)
    list(APPEND gpu_compile -Werror=all-warnings)
  endif()
  if(NOT architectures)
    set(architectures 75 90) # any later card compiles the PTX of the nearest
  endif()
  foreach(architecture IN LISTS architectures)
    list(APPEND gpu_compile -gencode=arch=compute_${architecture},code=sm_${architecture}
         -gencode=arch=compute_${architecture},code=compute_${architecture})
  endforeach()
  set(gpu_host_flag -Xcompiler=)
  set(gpu_lambda_flag --extended-lambda)
elseif(gpu_backend STREQUAL "hip")
  if(NOT SLABSHMEM_HIPCC)
    message(FATAL_ERROR "SLABSHMEM_GPU is hip, but hipcc was not found; set SLABSHMEM_HIPCC")
  endif()
  cmake_path(GET SLABSHMEM_HIPCC PARENT_PATH tools)
  find_path(SLABSHMEM_HIP_INCLUDE hip/hip_runtime_api.h HINTS ${tools}/../include REQUIRED)
  find_library(SLABSHMEM_HIP_RUNTIME amdhip64 HINTS ${tools}/../lib REQUIRED)
  set(gpu_include ${SLABSHMEM_HIP_INCLUDE})
  set(gpu_libraries ${SLABSHMEM_HIP_RUNTIME})
  set(gpu_definitions SLABSHMEM_HIP __HIP_PLATFORM_AMD__)

  if(NOT architectures)
    set(architectures gfx90a)
  endif()
  list(TRANSFORM architectures PREPEND --offload-arch=)
  set(gpu_compile ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${SLABSHMEM_HIPCC} ${architectures} ${warnings}
      -Wno-unused-command-line-argument)
elseif(NOT gpu_backend STREQUAL "none")
  message(FATAL_ERROR "SLABSHMEM_GPU is '${SLABSHMEM_GPU}'; it takes auto, hip, cuda or none")
endif()

if(NOT gpu_backend STREQUAL "none")
  add_library(gpu_runtime INTERFACE IMPORTED)
  target_include_directories(gpu_runtime INTERFACE ${gpu_include})
  target_compile_definitions(gpu_runtime INTERFACE ${gpu_definitions})
  target_link_libraries(gpu_runtime INTERFACE ${gpu_libraries} Threads::Threads)
endif()

# Compiles a source with the GPU's compiler, and sets `result` to the object file.
function(gpu_object result source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FLAGS;HOST_FLAGS")
  cmake_path(GET source STEM stem)
  cmake_path(ABSOLUTE_PATH source)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${stem}.gpu.o)
  list(APPEND arg_HOST_FLAGS -fPIC)
  list(TRANSFORM arg_HOST_FLAGS PREPEND "${gpu_host_flag}")
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${gpu_compile} -std=c++17 -O3 -I${PROJECT_SOURCE_DIR}/include/shmem ${arg_FLAGS}
            ${arg_HOST_FLAGS} -MD -MF ${object}.d -c ${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    COMMENT "Building GPU object ${stem}"
    VERBATIM)
  set(${result} ${object} PARENT_SCOPE)
endfunction()
