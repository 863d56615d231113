# The package's C module, and the copy of the library that it carries. pip builds this folder.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
Python_add_library(python_core MODULE ${sources})
set_target_properties(python_core PROPERTIES OUTPUT_NAME _core C_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN)
target_include_directories(python_core PRIVATE ${PROJECT_SOURCE_DIR}/library/src)
target_link_libraries(python_core PRIVATE slabshmem)
# The older kind of run path wins over LD_LIBRARY_PATH, where oshrun puts its own copy of the library.
# It also lets the library search Python's own run path for UCX, as UCX does for its other parts.
target_link_options(slabshmem PRIVATE LINKER:--disable-new-dtags)
target_link_options(python_core PRIVATE LINKER:--as-needed LINKER:--disable-new-dtags)

# Free-threaded Python has no stable ABI, so there the module is for that one release.
if(Python_SOABI MATCHES "^cpython-[0-9]+t")
  set_target_properties(python_core PROPERTIES SUFFIX .${Python_SOABI}.so)
else()
  set_target_properties(python_core PROPERTIES SUFFIX .abi3.so)
  target_compile_definitions(python_core PRIVATE Py_LIMITED_API=0x030b0000)
endif()

# DLPack's number for the GPUs that this build supports.
set(device_type_none 0)
set(device_type_cuda DLPACK_CUDA)
set(device_type_hip DLPACK_ROCM)
target_compile_definitions(python_core PRIVATE SLABSHMEM_VERSION="${PROJECT_VERSION}"
                           GPU_DEVICE_TYPE=${device_type_${gpu_backend}})

if(NOT gpu_backend STREQUAL "none")
  add_subdirectory(kernels)
endif()

install(TARGETS python_core DESTINATION slabshmem COMPONENT python EXCLUDE_FROM_ALL)
# A wheel cannot hold links, so the library goes in once, under the name that the loader asks for.
if(SKBUILD)
  set_target_properties(slabshmem PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS slabshmem LIBRARY DESTINATION slabshmem COMPONENT python NAMELINK_SKIP)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/shmem/ DESTINATION slabshmem/include COMPONENT python)
endif()
