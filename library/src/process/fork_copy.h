/* Gives a child of fork its own copy of shared variables, which it would otherwise share with its
 * parent. Its fork handlers are registered as the library loads. */
#ifndef PROCESS_FORK_COPY_H
#define PROCESS_FORK_COPY_H

/* How often this process has forked. */
unsigned fork_count(void);

#endif
