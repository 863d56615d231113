add_cases(heap_threads_test threads_test.c)
foreach(scenario local_calls_do_not_wait_for_a_collective_one threads_allocate_on_different_heaps_at_once)
  add_job(memory.${scenario} 2 "heap_threads_test;${scenario}")
  add_job(tcp.${scenario} 2 "heap_threads_test;${scenario}" ${over_tcp})
endforeach()
add_job(memory.lookups_stay_right 0 "heap_threads_test;lookups_stay_right_while_heaps_come_and_go")

# These scenarios run under messages_test, which reads what they print.
if(SLABSHMEM_MPI)
  add_cases(memory_scenarios bad_releases.c heap_count.c)
  add_executable(memory_messages_test messages_test.cpp)
  target_link_libraries(memory_messages_test PRIVATE GTest::gtest_main)
  target_compile_definitions(memory_messages_test PRIVATE OSHRUN="${oshrun}"
                             PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  add_job(memory.messages 0 memory_messages_test)
endif()
