/* Names a place in the program's code. */
#ifndef BASE_SYSTEM_SITE_H
#define BASE_SYSTEM_SITE_H

typedef struct {
  char text[512];
} site_text_t;

/* Describes a return address by its function, file and line if addr2line can tell them, and else by
 * its object file and offset. */
site_text_t site_describe(const void *site);

/* Where the program has called the library on this thread. The text is empty if it has not. */
site_text_t site_of_caller(void);
/* For a binding, whose own calls would tell its users nothing. */
void site_hide_callers(void);

#endif
