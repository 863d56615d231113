/* What the Python package needs beyond the public calls. It carries its own copy of the library, so
 * these may change in any release. */
#ifndef API_BINDINGS_H
#define API_BINDINGS_H

#include <shmemx.h>
#include <slabshmem/collectives/arguments.h>
#include <stdbool.h>

/* Why this thread's last call failed. */
SHMEMI_EXPORT const char *shmemi_failure_cause(void);

/* Whether shmem_init would refuse this process's launcher. If so, there is a cause. */
SHMEMI_EXPORT int shmemi_launcher_is_foreign(void);

SHMEMI_EXPORT shmemx_mem_t shmemi_heap_memory(shmemx_heap_t heap);

/* Makes all of a slab readable from its start to the end of its memory, and gives that size. */
SHMEMI_EXPORT int shmemi_slab_cover(shmemx_slab_t slab, size_t *size);

/* Puts a copy of the handle where all that use the slab can read it. Returns a status. */
SHMEMI_EXPORT int shmemi_slab_pointer(shmemx_slab_t slab, const shmemx_slab_t **pointer);

/* A slab on the current GPU that needs no job, and commits little to spare. Its messages name the
 * routine. The public calls reserve, trim, reset and stat it. Closing it waits for the GPU. */
SHMEMI_EXPORT int shmemi_private_slab_open(const char *routine, size_t limit,
                                           shmemx_slab_t *handle);
SHMEMI_EXPORT void shmemi_private_slab_close(shmemx_slab_t handle);

/* The runtime's number for this PE's GPU, or -1 if there is none. */
SHMEMI_EXPORT int shmemi_gpu_index(void);

/* Waits for the program's default stream on that GPU. Returns a status. */
SHMEMI_EXPORT int shmemi_finish_default_stream(void);

/* A stream of the program's, on that GPU. */
SHMEMI_EXPORT int shmemi_stream_is_idle(void *stream);
/* These two return a status. */
SHMEMI_EXPORT int shmemi_stream_wait_for_event(void *stream, void *event);
SHMEMI_EXPORT int shmemi_zero_on_stream(void *dest, size_t size, void *stream);

/* A number for the capture that the stream is in, which is never used again, or 0. */
SHMEMI_EXPORT uint64_t shmemi_capture_of(void *stream);
/* Watches the graph of that capture, and returns a status. The watch goes when it tells of the end
 * of the graph and its replays. */
SHMEMI_EXPORT int shmemi_graph_watch(void *stream, void **watch);
SHMEMI_EXPORT int shmemi_graph_has_ended(void *watch);

/* Any thread that waits for other PEs keeps calling the listener; see base/wait.h. If it returns
 * true, wait_until returns early, and a start from an id fails. */
SHMEMI_EXPORT void shmemi_set_wait_listener(bool (*listener)(uint64_t now_ns, bool awaits_program));

/* Fatal errors do not say where they were called. */
SHMEMI_EXPORT void shmemi_hide_callers(void);

/* See process/ending.h for these two. */
SHMEMI_EXPORT void shmemi_survive_failures(void (*escape)(void));
SHMEMI_EXPORT const char *shmemi_job_failure(void);

/* The job fails if a wait lasts so long: one of this thread, or one of the team's collectives on
 * streams. 0 means never. */
SHMEMI_EXPORT void shmemi_set_timeout(uint64_t timeout_ns);
SHMEMI_EXPORT void shmemi_set_stream_timeout(shmem_team_t team, uint64_t timeout_ns);

/* Does what exit would do for the job, in a process that is about to call _exit. */
SHMEMI_EXPORT void shmemi_before_exit(int status);

/* Any collective of a team, as the host's public calls make it, but on buffers in any memory.
 * Returns a status. */
SHMEMI_EXPORT int shmemi_collective_on_host(const char *routine, const shmemi_collective_t *args);

/* Any collective of a team, as the public calls on streams make it. Returns a status. */
SHMEMI_EXPORT int shmemi_collective_on_stream(const char *routine, const shmemi_collective_t *args,
                                              void *stream);

/* Whether the GPU itself carries out those calls for large buffers that lie in no heap. */
SHMEMI_EXPORT int shmemi_streams_can_stage(shmem_team_t team);

/* Collectives that need no symmetric memory. The routine's name appears in the message if the PEs
 * are in different calls. */
SHMEMI_EXPORT int shmemi_all_equal(const char *routine, shmem_team_t team, uint64_t value);
SHMEMI_EXPORT uint64_t shmemi_highest(const char *routine, shmem_team_t team, uint64_t value);

#endif
