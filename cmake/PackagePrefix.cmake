# cpack reads this for each package. Open MPI's packages own oshcc and oshrun in /usr/bin.
if(CPACK_GENERATOR STREQUAL "DEB")
  set(CPACK_PACKAGING_INSTALL_PREFIX /opt/slabshmem)
endif()
