/* Threads that keep writing to the executable's variables, and notice a write that gets lost. */
#ifndef TESTS_WRITERS_H
#define TESTS_WRITERS_H

/* Returns once they are all writing. */
void writers_start(void);
/* Returns how many of their writes are missing. */
long writers_stop(void);

#endif
