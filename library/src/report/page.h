/* The report as one HTML page, which needs no script and no other file. */
#ifndef REPORT_PAGE_H
#define REPORT_PAGE_H

#include <stdio.h>

#include "report/report.h"

/* The page has the sections of the first `shown` PEs. */
void page_begin(FILE *out, const char *program, int npes, int shown);
void page_section(FILE *out, const section_t *section, int pe);
void page_end(FILE *out);

#endif
