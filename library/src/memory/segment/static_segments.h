/* Makes the program's static data symmetric between the PEs that run the same program. */
#ifndef MEMORY_SEGMENT_STATIC_SEGMENTS_H
#define MEMORY_SEGMENT_STATIC_SEGMENTS_H

#include <stdbool.h>

/* Collective over the world, once for each job. Returns the same status on all PEs. */
int static_segments_open(const char *routine);
/* Not collective. It follows even after a failure. */
void static_segments_close(void);

bool static_segments_same_program(int pe);

/* False, with a cause, if the address is static data of which that PE has no usable copy. */
bool static_segments_allow(const void *address, int pe);

/* For an address in no segment. If it is a variable of the program or of a shared library, this
 * leaves the reason why it is not symmetric as the cause, and returns true. */
bool static_segments_explain(const void *address);

#endif
