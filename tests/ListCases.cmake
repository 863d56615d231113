# CTest reads this when it starts. It makes a test of each case of a GoogleTest program.
function(list_cases name program filter wrapper folder environment lock)
  if(NOT EXISTS ${program})
    add_test(${name}.not_built ${program})
    return()
  endif()
  execute_process(COMMAND ${program} --gtest_list_tests --gtest_filter=${filter} OUTPUT_VARIABLE listing
                  COMMAND_ERROR_IS_FATAL ANY)
  # A suite's line ends in a dot, and its cases are indented.
  string(REGEX MATCHALL "\n([^ \n]+\\.|  [^ \n]+)" lines "\n${listing}")
  if(NOT lines)
    message(FATAL_ERROR "${program} has no case like ${filter}")
  endif()
  foreach(line IN LISTS lines)
    string(STRIP ${line} word)
    if(word MATCHES "\\.$")
      set(suite ${word})
      continue()
    endif()
    set(test ${name}.${suite}${word})
    string(MAKE_C_IDENTIFIER ${test} own_folder)
    add_test(${test} ${wrapper} ${program} --gtest_filter=${suite}${word})
    set_tests_properties(${test} PROPERTIES ENVIRONMENT "OMPI_MCA_orte_tmpdir_base=${folder}/${own_folder};${environment}"
                         SKIP_REGULAR_EXPRESSION "\n\\[  SKIPPED \\] 1 test" SKIP_RETURN_CODE 77 TIMEOUT 300
                         RESOURCE_LOCK "${lock}")
  endforeach()
endfunction()
