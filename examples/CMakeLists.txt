file(GLOB sources CONFIGURE_DEPENDS *.c *.cu)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_program(${name} ${source})
  if(name STREQUAL "linked_lists") # it is no job
    add_job(example.${name} 0 ${name})
  else()
    add_job(example.${name} 2 ${name})
    add_job(example.${name}.tcp 3 ${name} ${over_tcp})
  endif()
endforeach()

add_custom_target(demos DEPENDS shmem-info demo $<TARGET_NAME_IF_EXISTS:demo_gpu>)

add_library(first_fit MODULE strategy/first_fit.c)
set_target_properties(first_fit PROPERTIES PREFIX "")
target_link_libraries(first_fit PRIVATE slabshmem_headers)
add_job(example.first_fit 3 bucket_sort ROCSHMEM_HEAP_STRATEGY=$<TARGET_FILE:first_fit>)
add_job(example.first_fit.suite 0 "strategy_test_asan;$<TARGET_FILE:first_fit>")
