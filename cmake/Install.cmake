# The install tree, which works wherever it is moved.
include(CMakePackageConfigHelpers)
set(generated ${PROJECT_BINARY_DIR}/to-install)

set_target_properties(shmem-info PROPERTIES INSTALL_RPATH "$ORIGIN/../${installed_lib_dir}")
get_property(scripts GLOBAL PROPERTY SLABSHMEM_SCRIPTS)
install(TARGETS slabshmem EXPORT slabshmem)
install(TARGETS shmem-info)
install(FILES ${PROJECT_BINARY_DIR}/lib/libslabshmem.a TYPE LIB)
install(PROGRAMS ${scripts} TYPE BIN)
install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/slabshmem)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/slabshmem)

# Other projects look for PREFIX/include/shmem.h, so each public header gets a one-line stand-in there.
install(DIRECTORY include/shmem TYPE INCLUDE)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include/shmem include/shmem/*)
list(FILTER headers EXCLUDE REGEX "^slabshmem/")
foreach(header IN LISTS headers)
  cmake_path(GET header PARENT_PATH folder)
  file(RELATIVE_PATH real_header /include/${folder} /include/shmem/${header})
  file(CONFIGURE OUTPUT ${generated}/include/${header} CONTENT "#include \"${real_header}\"\n")
  install(FILES ${generated}/include/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${folder})
endforeach()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/slabshmem)
install(EXPORT slabshmem NAMESPACE slabshmem:: FILE slabshmem-targets.cmake DESTINATION ${package_dir})
configure_file(cmake/slabshmem-config.cmake.in ${generated}/slabshmem-config.cmake @ONLY)
write_basic_package_version_file(${generated}/slabshmem-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/slabshmem-config.cmake ${generated}/slabshmem-config-version.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${above_bin})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
list(JOIN MPI_C_LIBRARIES " " mpi_libraries)
set(private_libraries ${hwloc_LDFLAGS} ${gpu_libraries} -ldl -lm -lpthread)
if(SLABSHMEM_UCX)
  list(PREPEND private_libraries ${ucx_LDFLAGS})
endif()
list(JOIN private_libraries " " private_libraries)
configure_file(cmake/slabshmem.pc.in ${generated}/slabshmem.pc @ONLY)
install(FILES ${generated}/slabshmem.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

include(${CMAKE_CURRENT_LIST_DIR}/Compat.cmake)

if(NOT CMAKE_CROSSCOMPILING)
  foreach(tool IN LISTS scripts ITEMS shmem-info)
    cmake_path(GET tool FILENAME name)
    add_custom_command(OUTPUT ${generated}/${name}.1
                       COMMAND ${PROJECT_SOURCE_DIR}/tools/man_page.sh ${PROJECT_BINARY_DIR}/bin/${name} ${generated}/${name}.1
                       DEPENDS ${tool} tools/man_page.sh VERBATIM)
    list(APPEND pages ${generated}/${name}.1)
  endforeach()
  add_custom_target(slabshmem_man_pages ALL DEPENDS ${pages})
  install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

# CMake takes its own run paths out of the parent's programs when it installs them, but leaves this one.
if(NOT PROJECT_IS_TOP_LEVEL)
  target_link_options(slabshmem INTERFACE "$<BUILD_INTERFACE:$<HOST_LINK:@${generated}/run-path>>")
  file(CONFIGURE OUTPUT ${generated}/run-path CONTENT "-Wl,-rpath,$ORIGIN/../${installed_lib_dir}\n" @ONLY)
endif()
