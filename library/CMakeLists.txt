# The shared and the static library. A source's path decides which builds compile it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} src/*.c)
file(GLOB_RECURSE gpu_sources CONFIGURE_DEPENDS src/*.cu)
if(NOT SLABSHMEM_MPI)
  list(FILTER sources EXCLUDE REGEX "/mpi")
endif()
if(NOT SLABSHMEM_UCX)
  list(FILTER sources EXCLUDE REGEX "^src/network/ucx/")
endif()
if(gpu_backend STREQUAL "none")
  list(FILTER sources EXCLUDE REGEX "^src/gpu/runtime/")
else()
  list(FILTER sources EXCLUDE REGEX "^src/gpu/runtime/(none|cuda|hip).c")
endif()
list(APPEND sources src/gpu/runtime/${gpu_backend}.c)

# What any build of the library's sources needs. The unit tests compile some of them too.
add_library(slabshmem_internals INTERFACE)
target_include_directories(slabshmem_internals INTERFACE src ${PROJECT_SOURCE_DIR}/include/shmem)
target_compile_definitions(slabshmem_internals INTERFACE SLABSHMEM_VERSION="${PROJECT_VERSION}"
                           SLABSHMEM_DEFAULT_STRATEGY="${SLABSHMEM_DEFAULT_STRATEGY}")
target_link_libraries(slabshmem_internals INTERFACE PkgConfig::hwloc Threads::Threads ${CMAKE_DL_LIBS} m
                      $<$<BOOL:${SLABSHMEM_MPI}>:MPI::MPI_C> $<$<BOOL:${SLABSHMEM_UCX}>:PkgConfig::ucx>)

add_library(slabshmem_objects OBJECT ${sources})
set_target_properties(slabshmem_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_compile_options(slabshmem_objects PRIVATE -fno-plt)
target_link_libraries(slabshmem_objects PUBLIC slabshmem_internals $<TARGET_NAME_IF_EXISTS:gpu_runtime>)
set_source_files_properties(src/collectives/combine.c PROPERTIES COMPILE_OPTIONS "-O3;-fwrapv;-fno-trapping-math")
# A put of one word takes a sixth longer if its few instructions straddle one more cache line.
set_source_files_properties(src/api/shmem/rma.c PROPERTIES COMPILE_OPTIONS -falign-functions=64)
# Vector loads of small structs whose fields have just been stored one by one stall every allocation.
set_source_files_properties(src/api/shmem/heaps.c src/memory/heap/allocation.c src/memory/heap/blocks.c src/memory/heap/votes.c
                            src/memory/region/region.c PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)

add_library(slabshmem SHARED)
add_library(slabshmem::slabshmem ALIAS slabshmem)
target_link_libraries(slabshmem PRIVATE slabshmem_objects)
target_link_options(slabshmem PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:-z,nodelete LINKER:--as-needed)
target_include_directories(slabshmem INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/shmem>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/shmem>)
# For <shmemx_mpi.h> and <rocshmem/rocshmem.hpp>. MPI comes second, since Open MPI has a shmem.h too.
target_include_directories(slabshmem SYSTEM INTERFACE "$<BUILD_INTERFACE:${MPI_C_INCLUDE_DIRS}>")
target_link_libraries(slabshmem INTERFACE ${MPI_C_LIBRARIES})
set_target_properties(slabshmem PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LINKER_LANGUAGE C LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                      INSTALL_RPATH_USE_LINK_PATH ON)
if(NOT gpu_backend STREQUAL "none")
  # With these flags the kernels' host code needs no C++ runtime.
  target_gpu_sources(slabshmem ${gpu_sources} HOST_FLAGS -fno-threadsafe-statics -fno-exceptions -fvisibility=hidden)
  target_compile_definitions(slabshmem PRIVATE SHMEMI_IN_LIBRARY)
  get_target_property(kernels slabshmem GPU_OBJECTS)
endif()

# The archive is one object whose private names are local, so that none clashes with a program's.
# Its code has a section of its own, by which a fatal error tells the program's frames from ours.
set(archive ${PROJECT_BINARY_DIR}/lib/libslabshmem.a)
find_program(SLABSHMEM_GNU_LD NAMES ld.bfd ld REQUIRED) # older lld cannot dissolve section groups
add_custom_command(
  OUTPUT ${archive}
  COMMAND ${SLABSHMEM_GNU_LD} -r --force-group-allocation -o slabshmem.o $<TARGET_OBJECTS:slabshmem_objects> ${kernels}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden --rename-section .text=slabshmem_text
          --rename-section .text.unlikely=slabshmem_text slabshmem.o
  COMMAND ${CMAKE_AR} rcs ${archive} slabshmem.o
  DEPENDS slabshmem
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(slabshmem_static ALL DEPENDS ${archive})

# What a program in this build links to use the archive.
add_library(slabshmem_archive INTERFACE)
add_dependencies(slabshmem_archive slabshmem_static)
target_link_libraries(slabshmem_archive INTERFACE ${archive} slabshmem_internals $<TARGET_NAME_IF_EXISTS:gpu_runtime>)
