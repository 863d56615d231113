// Runs a kernel on the CPU, with a thread for each warp and a fiber for each lane. Lanes switch
// only where they meet or pause, as in a wavefront: one that waited for another in any other way
// would hang. On a stand-in for a GPU, the kernel comes after the work of the default stream.
#ifndef TESTS_LANE_EMULATOR_H
#define TESTS_LANE_EMULATOR_H

#include <functional>

#include "slab_kernels.h"

void emulate(unsigned blocks, unsigned threads, unsigned width,
             const std::function<void(Thread)> &body);

#endif
