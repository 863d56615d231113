# The build tree is laid out like an install, so the tools find the rest beside themselves.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)

if(SLABSHMEM_MPI)
  list(GET MPI_C_LIBRARIES 0 mpi_library)
  cmake_path(GET mpi_library PARENT_PATH mpi_lib_dir)
  cmake_path(GET mpi_library STEM mpi_name)
  string(REGEX REPLACE "^lib" "" mpi_name ${mpi_name})
  set(mpi_link "-L${mpi_lib_dir} -l${mpi_name}")

  # Where several MPIs are installed, the plain names may belong to another one.
  if(SLABSHMEM_OPEN_MPI)
    set(mpi_family "Open MPI")
    set(launcher_names mpirun.openmpi mpirun)
  else()
    set(mpi_family MPICH)
    set(launcher_names mpiexec.mpich mpiexec.hydra mpiexec)
  endif()
  cmake_path(GET MPI_C_COMPILER PARENT_PATH mpi_bin_dir)
  find_program(SLABSHMEM_MPIRUN NAMES ${launcher_names} NAMES_PER_DIR HINTS ${mpi_bin_dir} REQUIRED)
  add_script(oshrun oshrun.sh.in)
endif()

function(add_wrapper name compiler variable)
  add_script(${name} wrapper.sh.in)
endfunction()

add_wrapper(oshcc ${CMAKE_C_COMPILER} SHMEM_CC)
foreach(name oshc++ oshcxx oshCC)
  add_wrapper(${name} ${CMAKE_CXX_COMPILER} SHMEM_CXX)
endforeach()

add_executable(shmem-info shmem_info.c)
target_link_libraries(shmem-info PRIVATE slabshmem)
target_compile_definitions(shmem-info PRIVATE SLABSHMEM_VERSION="${PROJECT_VERSION}")
set_target_properties(shmem-info PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                      INSTALL_RPATH "$ORIGIN/../lib")
