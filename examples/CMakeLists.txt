file(GLOB sources CONFIGURE_DEPENDS *.c *.cu)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_program(${name} ${source})
  add_job(example.${name} 2 ${name})
endforeach()

add_custom_target(demos DEPENDS shmem-info demo $<TARGET_NAME_IF_EXISTS:demo_gpu>)
