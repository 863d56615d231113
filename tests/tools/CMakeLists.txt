# What profilers and debuggers see.
add_cases(observed_test observed_test.c)
target_compile_options(observed_test PRIVATE -g -O0)
add_job(tools.thread_names 2 "observed_test;threads_have_names" ${over_tcp})

add_executable(observed_static_test observed_test.c $<TARGET_OBJECTS:harness>)
target_compile_options(observed_static_test PRIVATE -g -O0)
target_link_libraries(observed_static_test PRIVATE slabshmem_archive)
add_cases(observed_stripped_test observed_test.c)
target_compile_options(observed_stripped_test PRIVATE -g0 -O0)
foreach(scenario bad_put bad_free_in_a_wrapper)
  set(place "\n  called from ${scenario} at observed_test.c:[0-9]+")
  add_refused_job(tools.caller.${scenario} 2 "observed_test;${scenario}" "${place}")
  add_refused_job(tools.caller.${scenario}.static 0 "observed_static_test;${scenario}" "${place}")
endforeach()
add_refused_job(tools.caller.tcp 2 "observed_test;bad_put" "called from bad_put at observed_test.c" ${over_tcp})
add_refused_job(tools.caller.no_lines 0 "observed_stripped_test;bad_put" "called from bad_put in observed_stripped_test")

add_test(NAME tools.debugger COMMAND sh -c [[command -v gdb || exit 77; gdb -nx -batch -ex run -ex bt --args "$0" bad_put 2>&1]]
                                     $<TARGET_FILE:observed_test>)
set_job_properties(tools.debugger)
set_tests_properties(tools.debugger PROPERTIES PASS_REGULAR_EXPRESSION "there is no PE 9.*SIGTRAP.* in bad_put "
                     SKIP_REGULAR_EXPRESSION "ptrace: Operation not permitted")

if(NOT gpu_backend STREQUAL "none")
  add_library(printing_profiler MODULE printing_profiler.c)
  target_link_libraries(printing_profiler PRIVATE gpu_runtime)
  set(profiler $<TARGET_FILE:printing_profiler>)
  set(attached NVTX_INJECTION64_PATH=${profiler})
  if(gpu_backend STREQUAL "hip")
    set(attached LD_PRELOAD=${profiler} ROCP_TOOL_LIBRARIES=)
  endif()
  set(ranges "shmem_init: PE 0" "shmem_malloc: PE 0, 1048576 bytes" "shmem_putmem: PE 0, 65536 bytes, with PE 0"
      "shmem_getmem_nbi: PE 0, 1048576 bytes, with PE 0" "shmem_barrier_all: PE 0" "shmem_long_wait_until: PE 0"
      "shmem_long_sum_reduce: PE 0, 16 bytes" "shmem_free: PE 0" "shmem_finalize: PE 0")
  list(JOIN ranges "><" ranges)
  add_job_that_prints(tools.ranges 0 "observed_test;calls_of_every_kind" 0 "<${ranges}>" ${attached})
endif()
