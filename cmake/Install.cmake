# The install tree, which works wherever it is moved, and the packages made from it.
include(CMakePackageConfigHelpers)

install(TARGETS slabshmem EXPORT slabshmem LIBRARY DESTINATION lib)
install(TARGETS shmem-info RUNTIME DESTINATION bin)
install(FILES ${PROJECT_BINARY_DIR}/lib/libslabshmem.a DESTINATION lib)
install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/oshcc ${PROJECT_BINARY_DIR}/bin/oshc++
        ${PROJECT_BINARY_DIR}/bin/oshrun DESTINATION bin)
install(DIRECTORY include/shmem DESTINATION include)
install(FILES LICENSE README.md DESTINATION share/doc/slabshmem)
install(DIRECTORY docs DESTINATION share/doc/slabshmem)

install(EXPORT slabshmem NAMESPACE slabshmem:: FILE slabshmem-config.cmake DESTINATION lib/cmake/slabshmem)
write_basic_package_version_file(slabshmem-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/slabshmem-config-version.cmake DESTINATION lib/cmake/slabshmem)

set(private_libraries ${MPI_C_LIBRARIES} ${HWLOC_LIBRARY} ${gpu_libraries} dl m pthread)
list(TRANSFORM private_libraries PREPEND -l REGEX "^[a-z]+$")
list(JOIN private_libraries " " private_libraries)
configure_file(cmake/slabshmem.pc.in slabshmem.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/slabshmem.pc DESTINATION lib/pkgconfig)

set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/PackagePrefix.cmake)
set(CPACK_PACKAGE_NAME slabshmem)
set(CPACK_PACKAGE_CONTACT "The SlabSHMEM developers")
set(CPACK_GENERATOR DEB)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin, libopenmpi-dev")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME slabshmem-${PROJECT_VERSION})
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git(/|$)" "^${PROJECT_SOURCE_DIR}/build[^/]*(/|$)" "^${PROJECT_BINARY_DIR}(/|$)")
include(CPack)
