# The library as a guest in a process: static data, dlopen, fork, MPI, launchers and the tools.

# Static data, with the shared library and with the archive.
function(add_cases_on_archive name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE harness slabshmem_archive)
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${PROJECT_BINARY_DIR}/lib/libslabshmem.a)
endfunction()

add_cases(static_data static_data.c writers.c)
add_cases_on_archive(static_data_archive static_data.c writers.c)
add_cases_on_archive(early_start early_start.c)
foreach(program static_data static_data_archive)
  add_job(process.${program} 2 ${program})
  add_job(process.${program}.older_threads 2 "${program};older_threads_lose_no_write")
  add_job(process.${program}.early_fork 2 "${program};child_of_an_early_fork_can_be_the_pe")
endforeach()
add_job(process.static_data.tcp 2 static_data ${over_tcp})
add_job(process.early_start 2 "early_start;variables_are_symmetric")

# dlopen.
add_library(plugin MODULE plugin.c ../functional/harness.c)
target_link_libraries(plugin PRIVATE slabshmem)
add_executable(plugin_host plugin_host.c writers.c)
add_dependencies(plugin_host plugin)
set_target_properties(plugin_host PROPERTIES ENABLE_EXPORTS ON)
target_compile_definitions(plugin_host PRIVATE PLUGIN="$<TARGET_FILE:plugin>")
target_link_libraries(plugin_host PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_job(process.dlopen.only 0 "plugin_host;loading_changes_nothing;threads" PMIX_RANK=0)
set_tests_properties(process.dlopen.only PROPERTIES ENVIRONMENT_MODIFICATION CUDA_MODULE_LOADING=unset:)
add_job(process.dlopen.alone 0 "plugin_host;variables_are_symmetric")
add_job(process.dlopen.job 2 "plugin_host;variables_are_symmetric")
add_job(process.dlopen.threads 2 "plugin_host;variables_stay_private;threads")
add_job(process.dlopen.threads.tcp 2 "plugin_host;variables_stay_private;threads" ${over_tcp})

# Closed standard streams.
add_cases(closed_streams closed_streams.c)
add_job(process.closed_streams.alone 0 "closed_streams;as_launched" ROCSHMEM_CHECK=1)
add_job(process.closed_streams 3 "closed_streams;as_launched")
add_job(process.closed_streams.tcp 3 "closed_streams;as_launched" ${over_tcp})
add_job(process.closed_streams.unique_id 0 "closed_streams;from_a_unique_id" ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME=lo)
add_job(process.closed_streams.ucx 0 "closed_streams;from_a_unique_id" ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME=lo ${over_ucx})

# Jobs that are judged from outside.
add_cases(launched launched.c)
add_executable(process_test launchers_test.cpp)
add_dependencies(process_test launched)
target_link_libraries(process_test PRIVATE GTest::gtest_main)
list(JOIN over_tcp " " over_tcp_text)
target_compile_definitions(process_test PRIVATE OSHRUN="${oshrun}" PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
                           OVER_TCP="${over_tcp_text}" IS_OPEN_MPI=$<BOOL:${SLABSHMEM_OPEN_MPI}>)
add_job(process.jobs 0 process_test)
if(SLABSHMEM_MPI)
  add_cases(mpi_sharing mpi_sharing.c)
  add_cases(mpi_finalizing mpi_finalizing.c)
  target_link_libraries(mpi_finalizing PRIVATE ${CMAKE_DL_LIBS})
  add_cases(static_data_other static_data.c writers.c)
  target_compile_definitions(static_data_other PRIVATE OTHER_PROGRAM)
  target_sources(process_test PRIVATE mpi_jobs_test.cpp)
  add_dependencies(process_test mpi_sharing mpi_finalizing static_data static_data_other static_data_archive plugin_host)
endif()

# The tools and the headers.
function(add_tool_test name)
  add_test(NAME process.tools.${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tools.sh ${name} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  set_job_properties(process.tools.${name} WITH_MPI=$<BOOL:${SLABSHMEM_MPI}> LIB_DIR=lib ${ARGN})
endfunction()

add_tool_test(with_gcc)
add_tool_test(with_clang)
if(SLABSHMEM_MPI)
  list(GET MPI_C_LIBRARIES 0 mpi_library)
  string(REGEX REPLACE "mpicc([^/]*)$" "mpif90\\1" mpi_fortran ${MPI_C_COMPILER})
  add_tool_test(users_mpi_library_may_come_first MPI_LIBRARY=${mpi_library})
  add_tool_test(first_program_on_path_runs LAUNCHER=${SLABSHMEM_MPIRUN})
  add_tool_test(settings_reach_listed_hosts)
  add_tool_test(fortran MPI_FORTRAN=${mpi_fortran} ${over_tcp})
endif()
