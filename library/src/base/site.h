/* Names a place in the program's code. */
#ifndef BASE_SITE_H
#define BASE_SITE_H

typedef struct {
  char text[512];
} site_text_t;

/* Describes a return address by its function, file and line if addr2line can tell them, and else by
 * its object file and offset. */
site_text_t site_describe(const void *site);

#endif
