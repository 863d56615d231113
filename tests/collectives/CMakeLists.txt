# What the model in ../gpu leaves out: active sets, mixed types, threads, and calls that are refused.
add_cases(mixed_calls_test mixed_calls_test.c)
add_everywhere(mixed_calls mixed_calls_test)
add_cases(team_threads_test team_threads_test.c)
add_everywhere(team_threads "team_threads_test;threads_split_and_make_heaps_at_once")
foreach(call barrier reduction malloc split)
  add_refused_job(functional.busy_team.${call} 2 "team_threads_test;second_thread_makes_a_${call}"
                  "PE 0: shmem_[a-z_]*: the team is busy, since another thread is in shmem_")
endforeach()

set(host_message "PE .: shmem_.*must make the same collective calls")
foreach(scenario small_types large_types signs_in_a_max long_double_and_complex source_strides types_on_an_active_set)
  add_refused_job(functional.differ.${scenario} 3 "mixed_calls_test;${scenario}" "${host_message}")
  add_refused_job(tcp.differ.${scenario} 3 "mixed_calls_test;${scenario}" "${host_message}" ${over_tcp})
endforeach()

add_cases_on_fake_gpu(messages_test messages_test.c)
add_everywhere(messages messages_test)
add_uneven_jobs(messages)
add_job(tcp.messages.np2 2 messages_test ${over_tcp})
# More than eight nodes take several levels.
add_job(tcp.messages.np11 11 messages_test ${over_tcp})
