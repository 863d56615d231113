# What find_package(rocshmem) reads in the compatibility prefix.
include("${CMAKE_CURRENT_LIST_DIR}/slabshmem-config.cmake")
get_filename_component(rocshmem_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../../slabshmem/compat/include" ABSOLUTE)
set(ROCSHMEM_INCLUDE_DIR "${rocshmem_INCLUDE_DIR}")
set(rocshmem_LIBRARIES roc::rocshmem)
set(ROCSHMEM_LIBRARIES roc::rocshmem)

if(NOT TARGET roc::rocshmem)
  add_library(roc::rocshmem INTERFACE IMPORTED)
  target_include_directories(roc::rocshmem INTERFACE "${rocshmem_INCLUDE_DIR}")
  target_link_libraries(roc::rocshmem INTERFACE slabshmem::slabshmem)
endif()
