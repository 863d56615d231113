/* The line by which a long wait explains itself, after ROCSHMEM_WAIT_WARNING and at
 * ROCSHMEM_WAIT_TIMEOUT. */
#ifndef BASE_LONG_WAIT_H
#define BASE_LONG_WAIT_H

#include <slabshmem/abi/watchdog.h>

/* What a wait is for. It completes "has waited 60 s for". */
typedef struct {
  char text[512];
  int pes; /* that wait_text_add_pe was given */
} wait_text_t;

/* Lists the first few PEs, and counts the others. */
void wait_text_add_pe(wait_text_t *text, int pe);
void wait_text_describe(wait_text_t *text, const shmemi_awaited_t *awaited);

/* Whether a wait that has lasted so long must now print its line. */
bool long_wait_is_due(uint64_t waited_ns, bool has_warned);

/* Leaves the cause of a wait that has reached a timeout of the program's own. */
void long_wait_note_timeout(uint64_t timeout_ns, const wait_text_t *awaited);

/* Prints it. Returns true, with a cause, if the caller must end the job. */
bool long_wait_report(const char *routine, uint64_t waited_ns, const wait_text_t *awaited);

#endif
