# What find_package(NVSHMEM) reads in the compatibility prefix.
get_filename_component(NVSHMEM_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../../slabshmem/compat/include" ABSOLUTE)
get_filename_component(NVSHMEM_LIB_DIR "${NVSHMEM_INCLUDE_DIR}/../lib" ABSOLUTE)
get_filename_component(NVSHMEM_BIN_DIR "${NVSHMEM_INCLUDE_DIR}/../bin" ABSOLUTE)
find_package(CUDAToolkit QUIET) # programs rely on NVSHMEM's package to bring it

if(NOT TARGET nvshmem::nvshmem_host)
  add_library(nvshmem::nvshmem_host SHARED IMPORTED)
  set_target_properties(nvshmem::nvshmem_host PROPERTIES IMPORTED_LOCATION "${NVSHMEM_LIB_DIR}/libnvshmem_host.so"
                        INTERFACE_INCLUDE_DIRECTORIES "${NVSHMEM_INCLUDE_DIR};${CUDAToolkit_INCLUDE_DIRS}")
  add_library(nvshmem::nvshmem_device STATIC IMPORTED)
  set_target_properties(nvshmem::nvshmem_device PROPERTIES IMPORTED_LOCATION "${NVSHMEM_LIB_DIR}/libnvshmem_device.a"
                        INTERFACE_LINK_LIBRARIES nvshmem::nvshmem_host)
  add_library(nvshmem::nvshmem INTERFACE IMPORTED)
  target_link_libraries(nvshmem::nvshmem INTERFACE nvshmem::nvshmem_device)
endif()
