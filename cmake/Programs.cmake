# How the examples, tests and benchmarks are built, and run as jobs.

set(oshrun ${PROJECT_BINARY_DIR}/bin/oshrun)
set(over_tcp ROCSHMEM_TRANSPORT=mpi OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=lo)
set(over_ucx ROCSHMEM_TRANSPORT=ucx UCX_TLS=tcp,self UCX_NET_DEVICES=lo)

add_library(slabshmem_headers INTERFACE)
target_include_directories(slabshmem_headers INTERFACE ${PROJECT_SOURCE_DIR}/include/shmem)

# An executable from C, C++ and GPU sources, with MPI's headers and library if the build has them.
# It is left out if it has a .cu file and there is no GPU support, or an mpi* file and no MPI.
function(add_program name)
  set(host_sources ${ARGN})
  set(gpu_sources ${ARGN})
  list(FILTER host_sources EXCLUDE REGEX "\\.cu$")
  list(FILTER gpu_sources INCLUDE REGEX "\\.cu$")
  if((gpu_sources AND gpu_backend STREQUAL "none") OR (NOT SLABSHMEM_MPI AND ARGN MATCHES "(^|[;/])mpi[^/;]*(;|$)"))
    return()
  endif()
  add_executable(${name} ${host_sources})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${name} PRIVATE slabshmem Threads::Threads m)
  if(gpu_sources)
    target_gpu_sources(${name} ${gpu_sources})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/examples)
    target_link_libraries(${name} PRIVATE gpu_runtime)
    target_compile_options(${name} PRIVATE -UNDEBUG) # their kernels check results with assert
  endif()
endfunction()

# Builds a test program with these sanitizers, and with the library's assertions.
function(sanitize target sanitizers)
  target_compile_definitions(${target} PRIVATE SHMEMI_DEBUG)
  target_compile_options(${target} PRIVATE -fsanitize=${sanitizers} -fno-sanitize-recover=all -g -O1)
  target_link_options(${target} PRIVATE -fsanitize=${sanitizers})
endfunction()

# Gives a test the environment that follows, and makes exit status 77 mean skipped.
function(set_job_properties name)
  # Open MPI 4's launchers race to make and remove their shared folder, so each test has its own.
  set(own_folder OMPI_MCA_orte_tmpdir_base=${PROJECT_BINARY_DIR}/Testing/Temporary/${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${own_folder};${ARGN}" SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

# A test that runs a job, with the environment that follows. 0 PEs means no launcher.
# The program may be a list, with its arguments. A job that this build cannot run reports a skip.
function(add_job name pes arguments)
  if(NOT BUILD_TESTING)
    return()
  endif()
  list(POP_FRONT arguments program)
  set(command $<TARGET_FILE:${program}> ${arguments})
  if(pes)
    list(PREPEND command ${oshrun} -np ${pes})
  endif()
  set(skip sh -c [[echo "skipped: this build has no $0" && exit 77]])
  if(NOT SLABSHMEM_MPI AND (pes OR "ROCSHMEM_TRANSPORT=mpi" IN_LIST ARGN))
    set(command ${skip} MPI)
  elseif(NOT SLABSHMEM_UCX AND "ROCSHMEM_TRANSPORT=ucx" IN_LIST ARGN)
    set(command ${skip} UCX)
  elseif(NOT TARGET ${program})
    set(command ${skip} "${program}, which needs GPU support or MPI")
  endif()
  add_test(NAME ${name} COMMAND ${job_wrapper} ${command})
  set_job_properties(${name} ${ARGN})
endfunction()
