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
add_job(waits.warning 0 "host_waits_test;warning_comes_once_and_the_wait_goes_on" "ROCSHMEM_WAIT_WARNING= 0.05 s ")
add_refused_job(waits.bad_setting 0 "host_waits_test;word" "ROCSHMEM_WAIT_TIMEOUT='soon' is not a usable time" ROCSHMEM_WAIT_TIMEOUT=soon)
