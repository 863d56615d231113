# Finds the libraries of the host: hwloc, and MPI and UCX where the options ask for them.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)

# pip takes options awkwardly, and a Python job needs no MPI, so there it is used only where it is found.
set(wants_mpi ON)
if(SKBUILD AND NOT DEFINED SLABSHMEM_MPI)
  find_package(MPI QUIET COMPONENTS C)
  set(wants_mpi ${MPI_FOUND})
endif()
option(SLABSHMEM_MPI "Start jobs and reach other nodes through MPI" ${wants_mpi})
if(SLABSHMEM_MPI)
  find_package(MPI REQUIRED COMPONENTS C)
  add_compile_definitions(SLABSHMEM_WITH_MPI)

  include(CheckSymbolExists)
  set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
  check_symbol_exists(OPEN_MPI mpi.h SLABSHMEM_OPEN_MPI)
  unset(CMAKE_REQUIRED_LIBRARIES)

  # What a program needs for <mpi.h>. MPI's C++ bindings would need one more library.
  set(mpi_definitions OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  list(TRANSFORM mpi_definitions PREPEND -D OUTPUT_VARIABLE mpi_defines)
  list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_includes)
  string(JOIN " " mpi_compile ${mpi_includes} ${mpi_defines})
else()
  # A parent project may have found MPI for itself.
  set(MPI_C_INCLUDE_DIRS "")
  set(MPI_C_LIBRARIES "")
  set(mpi_definitions "")
  set(mpi_compile "")
endif()

pkg_check_modules(ucx QUIET ucx)
option(SLABSHMEM_UCX "Reach other nodes through UCX" ${ucx_FOUND})
if(SLABSHMEM_UCX)
  pkg_check_modules(ucx REQUIRED IMPORTED_TARGET ucx)
  add_compile_definitions(SLABSHMEM_WITH_UCX)
endif()
