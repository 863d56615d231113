# Where the tools find the library and the headers. They use relative paths, so a tree can be moved.
include(GNUInstallDirs)

# Both are relative to the folder above bin.
cmake_path(GET CMAKE_INSTALL_FULL_BINDIR PARENT_PATH above_bin)
file(RELATIVE_PATH installed_lib_dir ${above_bin} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH installed_include_dir ${above_bin} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# Makes a tool from a template that may use @lib_dir@ and @include_dir@: one copy for the build tree,
# and one to install.
function(add_script name template)
  set(lib_dir lib)
  set(include_dir include)
  configure_file(${template} ${PROJECT_BINARY_DIR}/bin/${name} @ONLY USE_SOURCE_PERMISSIONS)
  set(lib_dir ${installed_lib_dir})
  set(include_dir ${installed_include_dir})
  configure_file(${template} ${PROJECT_BINARY_DIR}/to-install/bin/${name} @ONLY USE_SOURCE_PERMISSIONS)
  set_property(GLOBAL APPEND PROPERTY SLABSHMEM_SCRIPTS ${PROJECT_BINARY_DIR}/to-install/bin/${name})
endfunction()
