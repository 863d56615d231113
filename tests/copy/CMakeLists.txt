# The copy service.
add_cases_on_fake_gpu(held_context_test held_context_test.c)
add_job(functional.copy.one_context 2 "held_context_test;second_context_opens_only_for_messages")
add_job(tcp.copy.held 3 held_context_test ${over_tcp})
add_job(tcp.copy.held_without_mps 3 held_context_test ${over_tcp} FAKE_GPU_TAKES_TURNS=1)

add_cases(gpu_blocking_calls_test gpu_blocking_calls_test.cu)
add_job(gpu.blocking_calls.tcp 2 gpu_blocking_calls_test ${over_tcp})
add_job(gpu.blocking_calls.tcp_without_mps 2 gpu_blocking_calls_test ${over_tcp} CUDA_MPS_PIPE_DIRECTORY=/nonexistent)

# A kernel seldom waits for a write to another node, but it must for one that the host may refuse.
add_refused_job(tcp.kernels.put_outside_the_team 2 "kernels_emulated_test;put_outside_the_team"
                "shmemx_dev_long_p: .* a team that PE . is not in" ${over_tcp})
add_refused_job(tcp.kernels.checked_overrun 2 "kernels_emulated_test;overrun" "shmemx_dev_putmem: 40 bytes"
                ${over_tcp} ROCSHMEM_CHECK=1)
