find_package(GTest REQUIRED)
add_subdirectory(unit)
add_subdirectory(functional)
add_subdirectory(release)
