# The library with a stand-in for its device layer.
add_library(slabshmem_fake SHARED fake_gpu.c fake_device_memory.c fake_device_streams.c fake_kernels.cpp ../slab/one_lane.cpp
            $<FILTER:$<TARGET_OBJECTS:slabshmem_objects>,EXCLUDE,/src/gpu/runtime/>)
set_target_properties(slabshmem_fake PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
target_link_libraries(slabshmem_fake PRIVATE slabshmem_internals $<TARGET_NAME_IF_EXISTS:MPI::MPI_C>)

function(add_cases_on_fake_gpu name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE slabshmem_fake harness Threads::Threads)
endfunction()

add_cases_on_fake_gpu(stand_in_test stand_in_test.c)
add_job(harness.stand_in 0 stand_in_test)

add_cases(kernels_on_cpu_test kernels_on_cpu_test.cpp)
add_everywhere(kernels.cpu kernels_on_cpu_test)
add_cases_on_fake_gpu(kernels_emulated_test kernels_emulated_test.cpp)
target_link_libraries(kernels_emulated_test PRIVATE lane_emulator)
add_everywhere(kernels.emulated kernels_emulated_test)
add_job(checked.kernels 2 kernels_emulated_test ROCSHMEM_CHECK=1)
# More than eight PEs take a second round in a kernel's barrier.
add_job(functional.kernels.np10 10 "kernels_emulated_test;collectives_on_the_world_and_on_teams")
add_cases_on_fake_gpu(device_calls_fake_test device_calls_test.c)
add_everywhere(device_calls device_calls_fake_test)
add_cases_on_fake_gpu(faults_test faults_test.c)
add_everywhere(faults faults_test)
add_cases_on_fake_gpu(host_collectives_fake_test host_collectives_test.cpp)
target_compile_definitions(host_collectives_fake_test PRIVATE HAS_FAKE_GPU)
add_everywhere(host_collectives host_collectives_fake_test)

add_cases(growth_on_cpu_test growth_on_cpu_test.cpp)
add_everywhere(growth.cpu growth_on_cpu_test)
add_cases_on_fake_gpu(growth_emulated_test growth_emulated_test.cpp)
target_compile_definitions(growth_emulated_test PRIVATE HAS_FAKE_GPU)
target_link_libraries(growth_emulated_test PRIVATE lane_emulator)
add_everywhere(growth.emulated growth_emulated_test)
add_job(checked.growth 2 "growth_emulated_test;neighbours_reach_every_block_through_growth_and_trims" ROCSHMEM_CHECK=1)
add_job(functional.growth.fixed_by_environment 0 "growth_on_cpu_test;size_from_the_environment_is_fixed")

# A job of one PE that must end with this message.
function(add_misuse name arguments message)
  add_refused_job(${name} 0 "${arguments}" "${message}" ${ARGN})
  if(name MATCHES "^gpu") # not under MPS, which after a kernel's fault refuses clients for a while
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT CUDA_MPS_PIPE_DIRECTORY=/nonexistent)
  endif()
endfunction()

function(add_bad_frees prefix program)
  set(message "the bad call follows\n.*not a live block")
  foreach(scenario ${ARGN})
    add_misuse(${prefix}.bad_free.${scenario} "${program};${scenario}" "${message}")
    add_misuse(${prefix}.bad_realloc.${scenario} "${program};${scenario}" "${message}" REALLOC=1)
  endforeach()
endfunction()

function(add_dev_heap_jobs prefix program)
  add_job(${prefix}.dev_heap_needs_no_job 0 "${program};dev_heap_needs_no_job")
  add_job(${prefix}.dev_heap_outlasts_a_job 2 "${program};dev_heap_outlasts_a_job")
  foreach(scenario dev_heap_is_closed dev_heap_is_not_open_in_a_job)
    add_misuse(${prefix}.${scenario} "${program};${scenario}" "shmemx_dev_malloc.*the heap is not open")
  endforeach()
endfunction()

set(bad_frees freed_slot freed_last_slot inside_slot freed_span inside_span freed_run inside_run never_committed trimmed)
add_bad_frees(functional.cpu growth_on_cpu_test ${bad_frees})
add_bad_frees(functional.emulated growth_emulated_test ${bad_frees})
add_dev_heap_jobs(functional growth_emulated_test)

add_cases(other_layout_test other_layout_test.c)
foreach(scenario put sync_all)
  add_misuse(functional.other_layout.${scenario} "other_layout_test;${scenario}" "compiled with another release's headers")
endforeach()

# The compiler counts registers with no GPU.
foreach(part 1 2 3 4 5)
  add_test(NAME gpu.registers.${part} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/registers.sh "${SLABSHMEM_NVCC}" 90 ${part})
  set_job_properties(gpu.registers.${part})
endforeach()

add_cases(device_variables_test device_variables.cu)
add_job(functional.device_variables 2 device_variables_test)
add_refused_job(functional.device_variables.put 2 "device_variables_test;put_to_a_stand_in" "stands for a __device__ variable")

# These need a GPU, and MPS to be quick.
add_cases(device_calls_test device_calls_test.c)
add_cases(host_collectives_test host_collectives_test.cpp)
foreach(family heap kernels streams graphs growth rocshmem)
  add_cases(gpu_${family}_test gpu_${family}_test.cu)
endforeach()
foreach(program device_calls_test host_collectives_test gpu_heap_test gpu_kernels_test gpu_streams_test gpu_graphs_test
        gpu_growth_test "gpu_rocshmem_test\;program_in_rocshmem_names")
  string(REGEX REPLACE "^gpu_|_test.*" "" name "${program}")
  string(REPLACE "\;" ";" program "${program}")
  add_job(gpu.${name}.np2 2 "${program}")
  add_job(gpu.${name}.np4 4 "${program}")
  add_job(gpu.${name}.tcp 2 "${program}" ${over_tcp})
endforeach()
# One case fills the GPU with a waiting kernel, which leaves no room for another job's PEs to meet.
set_tests_properties(gpu.streams.np2 gpu.streams.np4 gpu.streams.tcp PROPERTIES RUN_SERIAL ON)
add_job(gpu.failed_stream 1 "gpu_heap_test;wait_reports_a_failed_stream")
# Under MPS a kernel's fault ends every process on the GPU.
set_tests_properties(gpu.failed_stream PROPERTIES RUN_SERIAL ON)
add_refused_job(gpu.device_variable 1 "gpu_streams_test;put_to_a_device_variable" "GPU memory outside the heaps")
add_job(gpu.growth.full 0 "gpu_growth_test;full_gpu_gives_null_and_one_line")
set_tests_properties(gpu.growth.full PROPERTIES RUN_SERIAL ON)
add_bad_frees(gpu gpu_growth_test freed_slot freed_span freed_run)
add_dev_heap_jobs(gpu gpu_growth_test)
