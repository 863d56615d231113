/* CUDA loads a kernel at its first launch. While it does, it waits for running kernels and shuts
 * out every other thread. Between nodes those kernels may be waiting for this library's threads,
 * which is a deadlock. So such jobs ask CUDA to load all kernels when it starts. */
#ifndef PROCESS_EAGER_LOADING_H
#define PROCESS_EAGER_LOADING_H

/* For a job that turns out to span nodes. It has no effect if CUDA has started, if the user has set
 * CUDA_MODULE_LOADING, or if the library came through dlopen. */
void eager_loading_request(void);

#endif
