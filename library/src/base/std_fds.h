/* Keeps new descriptors off 0, 1 and 2. A program may have closed those, and its next printf would
 * then write into whatever we, MPI, UCX or the GPU runtime opened in their place. */
#ifndef BASE_STD_FDS_H
#define BASE_STD_FDS_H

/* Until the matching release, each of the three that is closed holds a placeholder, on which reads
 * and writes still fail with EBADF. The calls nest, may come from any thread, and keep errno. */
void std_fds_reserve(void);
void std_fds_release(void);

#endif
