# The library's own threads, under ThreadSanitizer. The library is compiled once more for it, on the
# stand-in for a GPU, which takes too long to do with every compiler.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND SLABSHMEM_MPI)
  # Usage: list_sources(VARIABLE TARGET)
  function(list_sources variable target)
    get_target_property(folder ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources EXCLUDE REGEX "TARGET_OBJECTS|src/gpu/runtime/")
    list(TRANSFORM sources PREPEND ${folder}/)
    set(${variable} ${sources} PARENT_SCOPE)
  endfunction()
  list_sources(library slabshmem_objects)
  list_sources(stand_in slabshmem_fake)

  add_library(slabshmem_tsan SHARED ${library} ${stand_in})
  set_target_properties(slabshmem_tsan PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden
                        EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(slabshmem_tsan PRIVATE slabshmem_internals)
  target_compile_options(slabshmem_tsan PRIVATE -Wno-tsan) # it follows no fence, and GCC says so at each
  sanitize(slabshmem_tsan thread)
  function(set_flags pattern flags)
    list(FILTER library INCLUDE REGEX "${pattern}")
    set_source_files_properties(${library} PROPERTIES COMPILE_OPTIONS "${flags}")
  endfunction()
  # The loader would choose among a function's clones before the sanitizer has started.
  set_flags("/combine.c$" "-fwrapv;-Dtarget_clones(...)=")
  # The sanitizer itself calls the first as it starts, and the others pause its own thread.
  set_flags("/(fork_copy|other_threads|blocked_call).c$" -fno-sanitize=thread)

  add_executable(threads_tsan host_test.c kernels_test.cpp ../memory/threads_test.c ../functional/harness.c ../slab/one_lane.cpp)
  target_include_directories(threads_tsan PRIVATE ../gpu)
  target_link_libraries(threads_tsan PRIVATE slabshmem_tsan slabshmem_headers Threads::Threads)
  sanitize(threads_tsan thread)
endif()

# MPI and UCX are not instrumented, and UCX's hooks on memory run in threads that have ended.
set(options "halt_on_error=1 ignore_noninstrumented_modules=1 suppressions=${CMAKE_CURRENT_SOURCE_DIR}/suppressions.txt")
set(sanitized TSAN_OPTIONS=${options} UCX_MEM_EVENTS=no)
# Older sanitizer runtimes cannot start under the address randomisation of newer kernels.
set(job_wrapper setarch -R)

add_job(threads.alone 0 threads_tsan ${sanitized})
add_job(threads.node 2 threads_tsan ${sanitized})
# Where contexts take turns on the GPU, one more thread launches the atomics.
add_job(threads.tcp 2 threads_tsan ${sanitized} ${over_tcp} FAKE_GPU_TAKES_TURNS=1)
add_job(threads.checked 2 threads_tsan ${sanitized} ROCSHMEM_CHECK=1 ROCSHMEM_STATS=1)
foreach(scenario local_calls_do_not_wait_for_a_collective_one threads_allocate_on_different_heaps_at_once
                 lookups_stay_right_while_heaps_come_and_go)
  add_job(threads.${scenario} 2 "threads_tsan;${scenario}" ${sanitized})
endforeach()
if(TARGET threads_tsan AND SLABSHMEM_UCX)
  # Only a job that starts from a unique id has heartbeats.
  set(run_by_id ${job_wrapper} ${PROJECT_SOURCE_DIR}/tests/start/run_by_id.sh $<TARGET_FILE:by_id>)
  add_job_by_id(threads.ucx aa threads_tsan ${sanitized} ${over_ucx})
endif()
