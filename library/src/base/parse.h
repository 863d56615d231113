/* Reads values as people type them. */
#ifndef BASE_PARSE_H
#define BASE_PARSE_H

#include <stdbool.h>
#include <stddef.h>

#define PARSE_LARGEST_SIZE ((size_t)1 << 46)
enum { PARSE_MOST_SECONDS = 1000000 };

typedef enum {
  PARSE_OK,
  PARSE_IGNORED_TAIL, /* a size, with text after its suffix that means nothing */
  PARSE_JUNK,
  PARSE_NEGATIVE,
  PARSE_AMBIGUOUS,
  PARSE_TOO_LARGE
} parse_result_t;

/* Copies text without the white space around it. Returns false if it does not fit. */
bool parse_trim(const char *text, char *out, size_t capacity);

/* These take trimmed text. */
parse_result_t parse_size(const char *text, size_t *size);
parse_result_t parse_switch(const char *text, bool *on);
/* A number that is not negative, with or without the unit "s". */
bool parse_seconds(const char *text, double *seconds);
/* The index of text in choices, which ends with NULL, or -1. */
int parse_choice(const char *text, const char *const *choices);

/* The edit distance between the first length characters of a and all of b, ignoring case. */
size_t parse_distance(const char *a, size_t length, const char *b);

#endif
