add_test(NAME release.layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers.sh ${PROJECT_SOURCE_DIR})

function(add_release_checks script)
  list(JOIN gpu_compile "\;" command)
  foreach(case IN LISTS ARGN)
    add_test(NAME release.${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${case} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
    set_job_properties(release.${case} WITH_MPI=$<BOOL:${SLABSHMEM_MPI}> LIB_DIR=${installed_lib_dir})
    set_property(TEST release.${case} APPEND PROPERTY ENVIRONMENT "GPU_COMPILE=${command}")
  endforeach()
endfunction()

add_release_checks(interface.sh symbols docs docs_for_gpu options cuda_options hip_options)

set(deliveries moved_tools plain_prefix compat_prefix compat_packages cmake_package pkg_config cxx_with_mpi deb archive_and_fetch_content)
add_release_checks(delivery.sh ${deliveries})
# Installing and packaging write their file lists into the build folder.
list(TRANSFORM deliveries PREPEND release.)
set_tests_properties(${deliveries} PROPERTIES RESOURCE_LOCK install)
