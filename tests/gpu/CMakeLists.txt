# The library with a stand-in for its device layer.
add_library(slabshmem_fake SHARED fake_gpu.c fake_kernels.cpp ../slab/one_lane.cpp
            $<FILTER:$<TARGET_OBJECTS:slabshmem_objects>,EXCLUDE,/src/gpu/runtime/>)
set_target_properties(slabshmem_fake PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
target_link_libraries(slabshmem_fake PRIVATE slabshmem_internals $<TARGET_NAME_IF_EXISTS:MPI::MPI_C>)

function(add_cases_on_fake_gpu name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE slabshmem_fake harness Threads::Threads)
endfunction()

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

add_cases(other_layout_test other_layout_test.c)
foreach(scenario put sync_all)
  add_job(functional.other_layout.${scenario} 0 "other_layout_test;${scenario}")
  set_tests_properties(functional.other_layout.${scenario} PROPERTIES
                       PASS_REGULAR_EXPRESSION "compiled with another release's headers")
endforeach()

# The compiler counts registers with no GPU.
foreach(part 1 2 3 4)
  add_test(NAME gpu.registers.${part} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/registers.sh "${SLABSHMEM_NVCC}" 90 ${part})
  set_job_properties(gpu.registers.${part})
endforeach()

# These need a GPU, and MPS to be quick.
add_cases(device_calls_test device_calls_test.c)
add_cases(host_collectives_test host_collectives_test.cpp)
foreach(family heap kernels streams graphs rocshmem)
  add_cases(gpu_${family}_test gpu_${family}_test.cu)
endforeach()
foreach(program device_calls_test host_collectives_test gpu_heap_test gpu_kernels_test gpu_streams_test gpu_graphs_test
        "gpu_rocshmem_test\;program_in_rocshmem_names")
  string(REGEX REPLACE "^gpu_|_test.*" "" name "${program}")
  string(REPLACE "\;" ";" program "${program}")
  add_job(gpu.${name}.np2 2 "${program}")
  add_job(gpu.${name}.np4 4 "${program}")
  add_job(gpu.${name}.tcp 2 "${program}" ${over_tcp})
endforeach()
add_job(gpu.failed_stream 1 "gpu_heap_test;wait_reports_a_failed_stream")
# Under MPS a kernel's fault ends every process on the GPU.
set_tests_properties(gpu.failed_stream PROPERTIES RUN_SERIAL ON)
add_job(gpu.device_variable 1 "gpu_streams_test;put_to_a_device_variable")
set_tests_properties(gpu.device_variable PROPERTIES PASS_REGULAR_EXPRESSION "GPU memory outside the heaps")
