# The HIP back end. Gpu.cmake lists what it provides.
# hipcc runs as a custom command, since CMake's HIP language fails on Debian's layout of ROCm.

if(NOT SLABSHMEM_HIPCC)
  message(FATAL_ERROR "SLABSHMEM_GPU is hip, but hipcc was not found; set SLABSHMEM_HIPCC")
endif()
cmake_path(GET SLABSHMEM_HIPCC PARENT_PATH tools)
find_path(SLABSHMEM_HIP_INCLUDE hip/hip_runtime_api.h HINTS ${tools}/../include REQUIRED)
find_library(SLABSHMEM_HIP_RUNTIME amdhip64 HINTS ${tools}/../lib REQUIRED)

set(gpu_libraries ${SLABSHMEM_HIP_RUNTIME})
add_library(gpu_runtime INTERFACE IMPORTED)
target_include_directories(gpu_runtime INTERFACE ${SLABSHMEM_HIP_INCLUDE})
target_compile_definitions(gpu_runtime INTERFACE SLABSHMEM_HIP __HIP_PLATFORM_AMD__)
target_link_libraries(gpu_runtime INTERFACE ${gpu_libraries} Threads::Threads)

set(architectures ${SLABSHMEM_GPU_ARCH})
if(NOT architectures)
  set(architectures gfx90a)
endif()
list(TRANSFORM architectures PREPEND --offload-arch=)
separate_arguments(hip_flags UNIX_COMMAND "${CMAKE_HIP_FLAGS}")
set(gpu_compile ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${SLABSHMEM_HIPCC} ${architectures} ${warnings}
    -Wno-unused-command-line-argument)

function(target_gpu_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" HOST_FLAGS)
  # hipcc itself defines the platform's macro.
  set(definitions "$<FILTER:$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>,EXCLUDE,^__HIP>")
  foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(GET source STEM stem)
    cmake_path(ABSOLUTE_PATH source)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}.${stem}.o)
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${gpu_compile} -std=c++17 -fPIC "$<IF:$<CONFIG:Debug>,-g;-O1,-O3>" ${hip_flags} ${arg_HOST_FLAGS}
              "-I$<JOIN:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,;-I>" "-D$<JOIN:${definitions},;-D>"
              -MD -MF ${object}.d -c ${source} -o ${object}
      DEPENDS ${source}
      DEPFILE ${object}.d
      COMMENT "Building HIP object ${target}.${stem}.o"
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${object})
    set_property(TARGET ${target} APPEND PROPERTY GPU_OBJECTS ${object})
  endforeach()
endfunction()
