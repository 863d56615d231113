/* The copy service: the host's one way to device memory, through one pool of pinned memory.
 *
 * While a thread of the program waits for a kernel inside cudaFree, a copy of pageable memory or a
 * first launch, CUDA holds up all other calls in the program's context. That kernel may be waiting
 * for one of our copies. So where messages can reach GPU memory, the service copies in a second
 * context. Any thread may call it. Calls that return int give a status. */
#ifndef COPY_SERVICE_H
#define COPY_SERVICE_H

#include "copy/copier.h"

/* Whose device memory it is. CUDA ties what the program has allocated to the program's context, so
 * only copies of heap memory can never be held up. */
typedef enum { COPY_PROGRAM, COPY_HEAP } copy_owner_t;

/* It may wait for running kernels, so heaps do not leave it until the first copy. */
int copy_open(bool serves_messages);
void copy_close(void);

/* The copier that only the message server uses, once the service is open for messages. */
copier_t *copy_server_copier(void);

/* The copier for heap memory, for a caller that polls. It calls nothing else here meanwhile. */
copier_t *copy_lock_heaps(void);
void copy_unlock_heaps(void);

/* A kernel waits for this thread, which must therefore stay out of the program's context. */
void copy_mark_proxy(void);

/* From host memory. It may be under way until copy_drain, but it takes effect before the later
 * calls here. It needs no room on a GPU that a kernel fills, and nor do the gets. */
int copy_put(copy_owner_t owner, void *dest, const void *source, size_t size);
int copy_drain(void);

/* The rest are done when they return. */
int copy_get(copy_owner_t owner, void *dest, const void *source, size_t size);
int copy_atomic(copy_owner_t owner, void *word, atomic_t atomic, uint64_t *before);

/* A put or get whose other end is a function, which fills or reads the pool's buffers in turn. The
 * GPU copies one piece while the function has the next. A put may still be under way. */
typedef void copy_piece_t(void *context, char *bytes, size_t offset, size_t size);
int copy_put_pieces(copy_owner_t owner, void *dest, size_t size, copy_piece_t *fill, void *context);
int copy_get_pieces(copy_owner_t owner, const void *source, size_t size, copy_piece_t *read,
                    void *context);

/* Between any two kinds of memory. The proxy may pass only heap memory and host memory. */
int copy_now(void *dest, const void *source, size_t size);

/* Within device memory, by way of the pool. The runtime's own copy is faster, but it is a kernel,
 * which needs room on the GPU. */
int copy_by_engine(void *dest, const void *source, size_t size);

#endif
