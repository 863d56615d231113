# The prefix in which builds that look for NVSHMEM, rocSHMEM or another OpenSHMEM find this library.
# It holds only relative links and one-line files. Install.cmake includes this.
set(compat ${CMAKE_INSTALL_LIBDIR}/slabshmem/compat)
set(full_compat ${CMAKE_INSTALL_FULL_LIBDIR}/slabshmem/compat)
set(staged ${generated}/compat)

# The first argument is a path under the prefix, and the second a full one.
function(compat_path_from name target)
  cmake_path(GET name PARENT_PATH folder)
  file(RELATIVE_PATH path ${full_compat}/${folder} ${target})
  file(MAKE_DIRECTORY ${staged}/${folder})
  set(path ${path} PARENT_SCOPE)
endfunction()

function(compat_link name target)
  compat_path_from(${name} ${target})
  file(CREATE_LINK ${path} ${staged}/${name} SYMBOLIC)
endfunction()

function(compat_header name header)
  compat_path_from(include/${name} ${CMAKE_INSTALL_FULL_INCLUDEDIR}/shmem/${header})
  file(CONFIGURE OUTPUT ${staged}/include/${name} CONTENT "#include \"${path}\"\n")
endfunction()

function(compat_package name script)
  compat_path_from(lib/cmake/${name} ${CMAKE_INSTALL_FULL_LIBDIR}/cmake/slabshmem/${script})
  file(CONFIGURE OUTPUT ${staged}/lib/cmake/${name} CONTENT [[include("${CMAKE_CURRENT_LIST_DIR}/@path@")
]] @ONLY)
endfunction()

foreach(header IN LISTS headers)
  compat_header(${header} ${header})
endforeach()
compat_header(rocshmem.hpp rocshmem/rocshmem.hpp)
foreach(header nvshmem_host.h nvshmemx_host.h host/nvshmem_api.h host/nvshmemx_api.h host/nvshmem_coll_api.h
        host/nvshmemx_coll_api.h device/nvshmem_defines.h device/nvshmemx_defines.h device/nvshmem_coll_defines.cuh
        device/nvshmemx_coll_defines.cuh device/nvshmemx_collective_launch_apis.h device_host/nvshmem_common.cuh
        device_host/nvshmem_types.h non_abi/nvshmem_version.h non_abi/nvshmemx_error.h)
  compat_header(${header} nvshmem.h)
endforeach()

# A program asks the loader for the library by its own name, whichever it was linked by.
set(soname libslabshmem.so.${PROJECT_VERSION_MAJOR})
foreach(name ${soname} libnvshmem.so libnvshmem_host.so libnvshmem_host.so.3 librocshmem.so libsma.so liboshmem.so)
  compat_link(lib/${name} ${CMAKE_INSTALL_FULL_LIBDIR}/${soname})
endforeach()
file(CONFIGURE OUTPUT ${staged}/lib/libnvshmem_device.a CONTENT "!<arch>\n") # kernels need only the headers
foreach(script IN LISTS scripts)
  cmake_path(GET script FILENAME name)
  compat_link(bin/${name} ${CMAKE_INSTALL_FULL_BINDIR}/${name})
endforeach()

compat_package(nvshmem/NVSHMEMConfig.cmake as-nvshmem.cmake)
compat_package(nvshmem/NVSHMEMConfigVersion.cmake as-nvshmem-version.cmake)
compat_package(rocshmem/rocshmem-config.cmake as-rocshmem.cmake)
compat_package(rocshmem/rocshmem-config-version.cmake as-rocshmem-version.cmake)
# The releases that the headers follow.
write_basic_package_version_file(${generated}/as-nvshmem-version.cmake VERSION 3.4.5 COMPATIBILITY AnyNewerVersion)
write_basic_package_version_file(${generated}/as-rocshmem-version.cmake VERSION 3.5.0 COMPATIBILITY AnyNewerVersion)
install(FILES cmake/as-nvshmem.cmake cmake/as-rocshmem.cmake ${generated}/as-nvshmem-version.cmake
              ${generated}/as-rocshmem-version.cmake DESTINATION ${package_dir})
install(DIRECTORY ${staged}/ DESTINATION ${compat})
