# Waits that explain themselves, and can be ended.

# A job that must end at the timeout, with PE 0's line.
function(add_timeout name pes arguments routine awaited)
  add_refused_job(${name} ${pes} "${arguments}" "slabshmem: PE 0: ${routine}: has waited 3 s for ${awaited}"
                  ROCSHMEM_WAIT_TIMEOUT=3s ${ARGN})
endfunction()

set(word "the word at 0x[0-9a-f]+ to be")
add_cases(host_waits_test host_waits_test.c)
add_timeout(waits.word 2 "host_waits_test;word" shmem_long_wait_until "${word} >= 5. it holds -2\n")
add_timeout(waits.signal 0 "host_waits_test;signal_word" shmem_signal_wait_until "${word} == 3. it holds 18446744073709551615\n")
add_timeout(waits.all 0 "host_waits_test;all_words" shmem_long_wait_until_all_vector "${word} == 9. it holds 7\n")
add_timeout(waits.any 0 "host_waits_test;any_word" shmem_long_wait_until_any "any of the 3 words at 0x[0-9a-f]+ to be < -4\n")
add_timeout(waits.lock 2 "host_waits_test;lock" shmem_set_lock "the lock at 0x[0-9a-f]+, behind its holder and 0 more\n")
add_timeout(waits.barrier 4 "host_waits_test;barrier" shmem_barrier_all "PE 1, PE 3\n")
add_timeout(waits.barrier.tcp 2 "host_waits_test;barrier" shmem_barrier_all "PE 1\n" ${over_tcp})
add_timeout(waits.active_set 4 "host_waits_test;active_set" shmem_barrier "PE 1\n")
add_timeout(waits.active_set.tcp 4 "host_waits_test;active_set" shmem_barrier "PE 1\n" ${over_tcp})
add_timeout(waits.allocation 2 "host_waits_test;allocation" shmem_malloc "PE 1\n")
add_timeout(waits.reduction.ucx 2 "host_waits_test;reduction" shmem_long_sum_reduce "PE 1\n" ${over_ucx})
add_job(waits.warning 0 "host_waits_test;warning_comes_once_and_the_wait_goes_on" "ROCSHMEM_WAIT_WARNING= 0.05 s ")
add_refused_job(waits.bad_setting 0 "host_waits_test;word" "ROCSHMEM_WAIT_TIMEOUT='soon' is not a usable time" ROCSHMEM_WAIT_TIMEOUT=soon)

function(add_kernel_timeouts prefix program)
  add_timeout(${prefix}.word 2 "${program};word" shmemx_dev_int_wait_until "${word} > 3. it holds -7")
  add_timeout(${prefix}.any 0 "${program};any_word" shmemx_dev_int_wait_until_any "any of the 4 words at 0x[0-9a-f]+ to be == 9")
  add_timeout(${prefix}.barrier 2 "${program};barrier" shmemx_dev_barrier_all_block "PE 1[ \n]")
  add_timeout(${prefix}.small_sum 2 "${program};small_sum" shmemx_dev_int_sum_reduce_block "PE 1[ \n]")
endfunction()

add_cases(waits_on_cpu_test waits_on_cpu_test.cpp)
add_kernel_timeouts(waits.cpu waits_on_cpu_test)
add_cases_on_fake_gpu(waits_emulated_test waits_emulated_test.cpp)
target_link_libraries(waits_emulated_test PRIVATE lane_emulator)
add_kernel_timeouts(waits.emulated waits_emulated_test)
add_timeout(waits.emulated.stream 0 "waits_emulated_test;stream" shmemx_signal_wait_until_on_stream "${word} >= 2. it holds 0 .*first launch")

add_cases_on_fake_gpu(constants_test constants_test.c)
add_everywhere(constants.first "constants_test;each_job_writes_once_and_clears_once")
add_job(functional.constants.early 2 "constants_test;constants_may_come_before_any_heap_and_a_module_after")

add_cases(gpu_waits_test gpu_waits_test.cu)
add_kernel_timeouts(gpu.waits gpu_waits_test)
foreach(scenario first_launches_pass_a_waiting_kernel first_launches_pass_if_the_runtime_started_first
        heaps_and_teams_come_and_go_beside_a_kernel)
  set(deadlock_fails ROCSHMEM_WAIT_TIMEOUT=20 CUDA_MODULE_LOADING=LAZY)
  add_job(gpu.waits.${scenario} 2 "gpu_waits_test;${scenario}" ${deadlock_fails})
  add_job(gpu.waits.${scenario}.tcp 2 "gpu_waits_test;${scenario}" ${deadlock_fails} ${over_tcp})
endforeach()
add_job_that_prints(gpu.waits.warning 0 "gpu_waits_test;grid_warns" 0 "warning: has waited 0.2 s for the word" ROCSHMEM_WAIT_WARNING=0.2)
set_tests_properties(gpu.waits.warning PROPERTIES FAIL_REGULAR_EXPRESSION "has waited.*has waited")
add_job_that_prints(gpu.waits.global_exit 0 "gpu_waits_test;global_exit_ends_a_waiting_kernel" 5 "the kernel (was stopped|ended)")
add_refused_job(gpu.waits.dead_pe 0 "gpu_waits_test;kernel_ends_with_a_dead_pe" "the job ends: .*PE 1" ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME=lo)
# Under MPS a kernel that is stopped ends every process on the GPU.
set_tests_properties(gpu.waits.word gpu.waits.any gpu.waits.barrier gpu.waits.small_sum gpu.waits.global_exit gpu.waits.dead_pe PROPERTIES RUN_SERIAL ON)
