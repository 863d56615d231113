/* Names a place in the program's code. */
#ifndef BASE_SITE_H
#define BASE_SITE_H

typedef struct {
  char text[512];
} site_text_t;

/* Of a return address: its function, file and line if addr2line can tell, and else its object and
 * offset. */
site_text_t site_describe(const void *site);

#endif
