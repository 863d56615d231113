add_cases(heap_threads_test threads_test.c)
foreach(scenario local_calls_do_not_wait_for_a_collective_one threads_allocate_on_different_heaps_at_once)
  add_job(memory.${scenario} 2 "heap_threads_test;${scenario}")
  add_job(tcp.${scenario} 2 "heap_threads_test;${scenario}" ${over_tcp})
endforeach()
add_job(memory.lookups_stay_right 0 "heap_threads_test;lookups_stay_right_while_heaps_come_and_go")

add_cases(sessions_test sessions_test.c)
add_job(memory.sessions 3 sessions_test)
add_job(memory.sessions.alone 0 sessions_test)
add_job(checked.sessions 2 sessions_test ROCSHMEM_CHECK=1)
add_job(tcp.sessions 2 sessions_test ${over_tcp})

add_cases(memory_scenarios bad_releases.c heap_count.c pages.c)
foreach(scenario dense_tables_get_huge_pages fill_brings_in_huge_pages sparse_use_after_a_fill_stays_small
                 ordinary_user_gets_huge_faults sparse_block_stays_small only_own_committed_memory_is_dumped barrier_does_not_wait_for_huge_pages)
  add_job(memory.${scenario}.np2 2 "memory_scenarios;${scenario}")
endforeach()
foreach(scenario sparse_block_stays_small calloc_clears_dense_and_sparse_memory freed_memory_is_not_brought_back
                 memory_asked_for_again_is_kept_for_a_while scattered_blocks_take_few_mappings
                 large_pinned_blocks_get_huge_pages_at_once block_filled_in_part_stays_near_that_size
                 heap_that_was_idle_gets_huge_pages idle_heaps_share_one_watch)
  add_job(memory.${scenario} 0 "memory_scenarios;${scenario}")
endforeach()

add_cases(memcheck_test memcheck_test.c remote_misuse.c)
target_compile_options(memcheck_test PRIVATE -g)
add_job(checked.memcheck.alone 0 "memcheck_test;blocks_are_known" MEMCHECK_PES=all)
add_job(checked.memcheck 2 "memcheck_test;blocks_are_known" MEMCHECK_PES=all)
add_job(checked.memcheck.one_pe 2 "memcheck_test;blocks_are_known" MEMCHECK_PES=first)
add_job(checked.memcheck.tcp 2 "memcheck_test;blocks_are_known" MEMCHECK_PES=all ${over_tcp})
add_refused_job(checked.memcheck.put_past_end 2 "memcheck_test;put_past_end"
                "Invalid write.*put_past_end .remote_misuse.*0 bytes after a block of size 96" MEMCHECK_PES=first)
add_refused_job(checked.memcheck.get_after_free 2 "memcheck_test;get_after_free"
                "Invalid read.*get_after_free .remote_misuse.*inside a block of size 96 free" MEMCHECK_PES=first)

add_cases(remote_misuse_asan remote_misuse.c)
sanitize(remote_misuse_asan address)
function(add_asan_report scenario access)
  set(oshrun setarch -R ${oshrun})
  set(job 2 "remote_misuse_asan\;${scenario}" "AddressSanitizer: .*${access} of size.* in body_of_${scenario}" ASAN_OPTIONS=detect_leaks=0)
  add_refused_job(checked.asan.${scenario} ${job})
  if(NOT scenario MATCHES "pointer")
    add_refused_job(checked.asan.tcp.${scenario} ${job} ${over_tcp})
  endif()
endfunction()
foreach(scenario put_past_end atomic_after_free strided_put_past_end batched_put_past_end put_past_variable store_through_pointer)
  add_asan_report(${scenario} WRITE)
endforeach()
foreach(scenario get_after_free strided_get_before_start get_after_realloc)
  add_asan_report(${scenario} READ)
endforeach()

if(NOT SLABSHMEM_MPI)
  return()
endif()

# The other scenarios run under this program, which reads what they print.
add_executable(memory_messages_test messages_test.cpp)
target_link_libraries(memory_messages_test PRIVATE GTest::gtest_main)
target_compile_definitions(memory_messages_test PRIVATE OSHRUN="${oshrun}" PROGRAMS="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(memory_messages_test memory_scenarios)
add_each_case(memory.messages memory_messages_test)

# The checker reads private records, so this program has the library's objects inside it, with the
# stand-in for a GPU.
add_executable(records_test records_test.c validate.c ../unit/strategy_checkers.c
               $<TARGET_OBJECTS:slabshmem_fake> $<TARGET_OBJECTS:harness>
               $<FILTER:$<TARGET_OBJECTS:slabshmem_objects>,EXCLUDE,/src/gpu/runtime/>)
set_target_properties(records_test PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(records_test PRIVATE slabshmem_internals)
add_job(memory.records 2 records_test)
add_job(checked.records 0 records_test ROCSHMEM_CHECK=1)
