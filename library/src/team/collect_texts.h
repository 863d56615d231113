/* Brings a text of any length from each of the first PEs to PE 0. */
#ifndef TEAM_COLLECT_TEXTS_H
#define TEAM_COLLECT_TEXTS_H

#include <stdio.h>

/* Collective over the world. PE 0 writes the texts of the first `count` PEs to out, in their order.
 * out may be NULL, and is NULL on the other PEs. */
void collect_texts(int count, const char *text, FILE *out);

#endif
