add_compile_definitions($<$<COMPILE_LANGUAGE:CXX>:SHMEMI_DEBUG>)

add_executable(slab_threads_test slab_threads_test.cpp)
target_link_libraries(slab_threads_test PRIVATE slabshmem GTest::gtest)
sanitize(slab_threads_test thread)
# Older sanitizer runtimes cannot start under the address randomisation of newer kernels.
add_test(NAME unit.slab.threads_tsan COMMAND sh -c
         "if setarch -R true; then exec setarch -R $0; else exec $0; fi" $<TARGET_FILE:slab_threads_test>)

add_library(lane_emulator OBJECT lane_emulator.cpp)
target_link_libraries(lane_emulator PUBLIC slabshmem_headers)
target_compile_definitions(lane_emulator PUBLIC SHMEMI_LANES_EMULATED)
add_executable(slab_lanes_test slab_lanes_test.cpp)
target_link_libraries(slab_lanes_test PRIVATE slabshmem lane_emulator GTest::gtest)
foreach(lanes 32 64)
  add_test(NAME unit.slab.lanes${lanes} COMMAND slab_lanes_test ${lanes})
  set_tests_properties(unit.slab.lanes${lanes} PROPERTIES TIMEOUT 300)
endforeach()
# Correct programs must pass the checks. Red zones would spoil the tests that fill a slab exactly.
set(unfilled --gtest_filter=-*Fill*:*FreedSlots*:*NullComes*)
add_test(NAME unit.slab.checked COMMAND slab_lanes_test 32 ${unfilled})
set_tests_properties(unit.slab.checked PROPERTIES ENVIRONMENT ROCSHMEM_CHECK=1)

add_executable(slab_switching_test slab_switching_test.cpp one_lane.cpp)
target_link_libraries(slab_switching_test PRIVATE slabshmem GTest::gtest)
add_test(NAME unit.slab.switching COMMAND slab_switching_test)

add_program(gpu_slab_test gpu_slab_test.cu)
if(TARGET gpu_slab_test)
  target_link_libraries(gpu_slab_test PRIVATE GTest::gtest)
endif()
add_job(gpu.slab 0 gpu_slab_test)
# It has a death test, and under MPS a kernel's fault ends every process on the GPU.
set_tests_properties(gpu.slab PROPERTIES RUN_SERIAL ON)
