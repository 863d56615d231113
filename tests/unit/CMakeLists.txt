set(internal ${PROJECT_SOURCE_DIR}/library/src)
file(GLOB under_test ${internal}/base/*.c ${internal}/base/system/*.c ${internal}/strategies/*.c ${internal}/bootstrap/placement.c)
add_compile_definitions(SHMEMI_DEBUG)

# The strategy suite knows strategies only through their public table.
# To run it on your own: strategy_test ./your_strategy.so
add_library(strategy_suite OBJECT strategy_test.cpp)
target_link_libraries(strategy_suite PUBLIC slabshmem_internals GTest::gtest)
add_executable(strategy_test strategy_checkers.c ${under_test})
add_executable(strategy_test_asan strategy_checkers.c ${under_test})
sanitize(strategy_test_asan address,undefined)
foreach(program strategy_test strategy_test_asan)
  target_link_libraries(${program} PRIVATE strategy_suite)
  add_test(NAME unit.${program} COMMAND ${program})
endforeach()

add_executable(base_test config_test.cpp placement_test.cpp ${under_test})
target_link_libraries(base_test PRIVATE slabshmem_internals GTest::gtest_main)
sanitize(base_test address,undefined)
add_test(NAME unit.base COMMAND base_test)
