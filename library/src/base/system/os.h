/* The system's calls for memory and threads. Each failure leaves a cause that names the limit. */
#ifndef BASE_SYSTEM_OS_H
#define BASE_SYSTEM_OS_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

size_t os_page_size(void);

/* The node's memory, or the limit of this process's cgroup if that is lower. */
size_t os_memory_limit(void);
/* What can still be had of that without swapping. File caches count as available. */
size_t os_memory_available(void);
/* Whether a result of os_memory_limit comes from a cgroup. */
bool os_memory_is_confined(size_t limit);
/* What is left under ulimit -v. */
size_t os_address_space_left(void);

/* A file that lives in memory and has no name. Returns its descriptor, or -1. */
int os_shared_file(size_t size);
/* Maps it at a multiple of alignment, and at hint if that is free. Returns NULL on failure. */
void *os_map_shared(int file, size_t size, size_t alignment, void *hint);
/* Maps a part of it, which first makes it that long. Any process may do so at any time. */
void *os_map_growing(int file, size_t offset, size_t size);
/* Zeros that cost no memory until they are written. */
void *os_map_private(size_t size);
void os_unmap(void *address, size_t size);

/* Gives the pages of a shared mapping back to the system. They read as zeros afterwards. */
void os_discard(void *address, size_t size);

/* False if some page of the range cannot be written. It brings the pages in. Linux before 5.14 does
 * not tell, and then this is true. */
bool os_is_writable(const void *address, size_t size);

/* Whether the machine has a network card that reads and writes memory by itself. */
bool os_has_rdma_device(void);

/* Returns SHMEMX_SUCCESS or SHMEMX_ERR_LOCK_LIMIT. */
int os_lock(void *address, size_t size);
void os_unlock(void *address, size_t size);

/* Blocks all signals on this thread. SIG_SETMASK with *before undoes it. */
void os_block_signals(sigset_t *before);
/* Starts a thread that takes none of the program's signals. Its name shows 7 letters of its role.
 */
bool os_thread(pthread_t *thread, const char *role, void *(*run)(void *), void *argument);
/* Whether os_thread started the calling thread. */
bool os_thread_is_ours(void);

/* The first time. With no debugger it does nothing. */
void os_stop_in_debugger(void);

/* calloc, with a cause on failure. */
void *os_calloc(size_t count, size_t size);

#endif
