# The package's own GPU code. It is built here, so that its users need no compiler.
add_library(python_stash MODULE)
target_gpu_sources(python_stash stash.cu HOST_FLAGS -fno-threadsafe-statics -fno-exceptions -fvisibility=hidden)
set_target_properties(python_stash PROPERTIES OUTPUT_NAME stash LINKER_LANGUAGE C)
target_include_directories(python_stash PRIVATE ${PROJECT_SOURCE_DIR}/include/shmem)
target_link_libraries(python_stash PRIVATE gpu_runtime)
target_link_options(python_stash PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)
add_dependencies(python_core python_stash)
install(TARGETS python_stash DESTINATION slabshmem COMPONENT python EXCLUDE_FROM_ALL)

if(gpu_backend STREQUAL "cuda")
  # For the oldest GPU, since Triton's assembler compiles it for the one at hand.
  add_custom_command(
    OUTPUT calls.ptx
    COMMAND ${gpu_compile} -std=c++17 -O3 -ptx -rdc=true -I${PROJECT_SOURCE_DIR}/include/shmem -MD -MF calls.d
            ${CMAKE_CURRENT_SOURCE_DIR}/triton.cu -o calls.ptx
    DEPENDS triton.cu
    DEPFILE calls.d
    VERBATIM)
  add_custom_target(python_triton DEPENDS calls.ptx)
  add_dependencies(python_core python_triton)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/calls.ptx DESTINATION slabshmem/triton COMPONENT python EXCLUDE_FROM_ALL)
endif()
