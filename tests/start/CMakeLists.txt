set(on_loopback ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME=lo UCX_TLS=tcp,self UCX_NET_DEVICES=lo)

# Scenarios that fork their own PEs. Some run again with every PE remote.
add_cases(starts starts.c bad_starts.c processes.c)
foreach(scenario starts_nest_and_refuse_another two_jobs_on_a_machine_never_meet bad_arguments
                 wrong_or_stale_id two_processes_with_one_number counts_that_differ prompt_retry_with_the_same_id a_pe_never_comes
                 connections_without_the_id_are_dropped another_user_cannot_join)
  add_job(start.${scenario} 0 "starts;${scenario}" ${on_loopback})
endforeach()
foreach(scenario a_process_joins_one_job_after_another a_pe_may_end_while_the_others_go_on
                 the_programs_signal_handlers_stay callback_fails_at_any_call bad_setting_on_one_pe)
  add_job(start.${scenario} 0 "starts;${scenario}" ${on_loopback})
  add_job(ucx.${scenario} 0 "starts;${scenario}" ${on_loopback} ${over_ucx})
endforeach()

add_cases(mpi_starts mpi_starts.c processes.c)
add_job(start.comm 5 "mpi_starts;jobs_on_parts_of_the_world")
add_job(tcp.comm 5 "mpi_starts;jobs_on_parts_of_the_world" ${over_tcp})
add_job(ucx.comm 5 "mpi_starts;jobs_on_parts_of_the_world" ${over_ucx})
add_job(start.beside_mpi 3 "mpi_starts;job_without_mpi_beside_mpi")
add_job(ucx.network 3 network_test ${over_ucx})
add_job(ucx.faults_at_start 0 "limits_test;--gtest_filter=Faults.AnyFailureAtStartUp*" ${over_ucx})

# The other folders' programs, as jobs that start from a unique id.
add_library(by_id MODULE by_id.c)
target_link_libraries(by_id PRIVATE slabshmem_headers)
set(run_by_id ${CMAKE_CURRENT_SOURCE_DIR}/run_by_id.sh $<TARGET_FILE:by_id>)

function(add_job_by_id name hosts program)
  if(SLABSHMEM_UCX OR NOT name MATCHES "^(ucx|hosts)")
    add_test(NAME ${name} COMMAND ${run_by_id} ${hosts} $<TARGET_FILE:${program}>)
    set_job_properties(${name} ${ARGN})
  endif()
endfunction()

foreach(family heap rma atomics collectives teams queue kernels_on_cpu)
  add_job_by_id(start.by_id.${family} aaa ${family}_test)
  add_job_by_id(ucx.${family} aaa ${family}_test ${over_ucx})
endforeach()
foreach(family heap collectives teams)
  add_job_by_id(hosts.by_id.${family} abacab ${family}_test)
endforeach()
# Five nodes take every branch of the leaders' reduction.
add_job_by_id(ucx.collectives.np5 aaaaa collectives_test ${over_ucx})
# Managed heaps need messages even on one node.
add_job_by_id(ucx.one_node.device_calls aaa device_calls_fake_test)
add_job_by_id(ucx.one_node.device_calls.shared_memory aaa device_calls_fake_test BY_ID_TLS=posix,self)
add_job_by_id(hosts.by_id.kernels aab kernels_emulated_test)

add_cases(team_slots teams.c)
add_job_by_id(start.team_slots aa team_slots)
add_job_by_id(ucx.team_slots aa team_slots ${over_ucx})

add_cases(endings endings.c exits.c)
add_job_by_id(hosts.by_id.nodes abacab endings)
add_executable(endings_test endings_test.cpp)
target_link_libraries(endings_test PRIVATE GTest::gtest_main)
list(JOIN run_by_id " " run_by_id_words)
target_compile_definitions(endings_test PRIVATE OSHRUN="${oshrun}" PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
                           RUN_BY_ID="${run_by_id_words}")
add_dependencies(endings_test endings by_id)
add_each_case(start.endings endings_test)

add_executable(exits_test exits_test.cpp)
target_link_libraries(exits_test PRIVATE GTest::gtest_main)
list(JOIN over_tcp " " over_tcp_text)
list(JOIN over_ucx " " over_ucx_text)
target_compile_definitions(exits_test PRIVATE OSHRUN="${oshrun}" PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
                           RUN_BY_ID="${run_by_id_words}" OVER_TCP="${over_tcp_text}" OVER_UCX="${over_ucx_text}"
                           IS_OPEN_MPI=$<BOOL:${SLABSHMEM_OPEN_MPI}>)
add_dependencies(exits_test endings by_id)
add_each_case(start.exits exits_test)
