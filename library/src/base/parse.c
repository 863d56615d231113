#include "base/parse.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char SPACES[] = " \t\r\n\v\f";
static const char DIGITS[] = "0123456789";

bool parse_trim(const char *text, char *out, size_t capacity) {
  text += strspn(text, SPACES);
  size_t length = strlen(text);
  while (length && strchr(SPACES, text[length - 1])) length--;
  snprintf(out, capacity, "%.*s", (int)length, text);
  return length < capacity;
}

int parse_choice(const char *text, const char *const *choices) {
  for (int i = 0; choices[i]; i++)
    if (strcasecmp(text, choices[i]) == 0) return i;
  return -1;
}

parse_result_t parse_switch(const char *text, bool *on) {
  static const char *const words[] = {"0", "1", "off", "on", "no", "yes", "false", "true", NULL};
  int index = parse_choice(text, words);
  if (index < 0) return PARSE_JUNK;
  *on = index % 2;
  return PARSE_OK;
}

/* Returns the text after a decimal number, or NULL. The decimal point is moved into the exponent
 * before strtold sees it, because the program's locale may use a comma. */
static const char *read_number(const char *text, long double *value) {
  enum { MOST_DIGITS = 200, MOST_EXPONENT = 1000 };
  size_t whole = strspn(text, DIGITS);
  const char *fraction = text + whole + (text[whole] == '.');
  size_t decimals = text[whole] == '.' ? strspn(fraction, DIGITS) : 0;
  if (whole + decimals == 0 || whole + decimals > MOST_DIGITS) return NULL;

  const char *rest = fraction + decimals;
  long exponent = 0;
  if ((*rest == 'e' || *rest == 'E') &&
      isdigit((unsigned char)rest[1 + (rest[1] == '+' || rest[1] == '-')])) {
    char *end;
    exponent = strtol(rest + 1, &end, 10);
    if (exponent > MOST_EXPONENT) exponent = MOST_EXPONENT;
    if (exponent < -MOST_EXPONENT) exponent = -MOST_EXPONENT;
    rest = end;
  }
  char plain[MOST_DIGITS + 32];
  snprintf(plain, sizeof plain, "%.*s%.*se%ld", (int)whole, text, (int)decimals, fraction,
           exponent - (long)decimals);
  *value = strtold(plain, NULL);
  return rest;
}

parse_result_t parse_size(const char *text, size_t *size) {
  static const char *const plain_bytes[] = {"", "b", "byte", "bytes", NULL};
  static const char *const after_suffix[] = {"", "b", "i", "ib", NULL};
  static const char suffixes[] = "kmgt";

  long double value;
  const char *rest = read_number(text + (*text == '+' || *text == '-'), &value);
  if (!rest) return PARSE_JUNK;
  if (*text == '-') return PARSE_NEGATIVE;
  if (*rest == ',' || *rest == '.') return PARSE_AMBIGUOUS;
  rest += strspn(rest, SPACES);

  parse_result_t result = PARSE_OK;
  if (parse_choice(rest, plain_bytes) < 0) {
    const char *suffix = strchr(suffixes, tolower((unsigned char)*rest));
    if (!suffix) return PARSE_JUNK;
    value *= (long double)((size_t)1024 << (10 * (suffix - suffixes)));
    if (parse_choice(rest + 1, after_suffix) < 0) result = PARSE_IGNORED_TAIL;
  }
  if (value > (long double)PARSE_LARGEST_SIZE) return PARSE_TOO_LARGE;
  *size = (size_t)value;
  *size += (long double)*size < value;
  return result;
}

bool parse_seconds(const char *text, double *seconds) {
  static const char *const units[] = {"", "s", "sec", "second", "seconds", NULL};
  long double value;
  const char *rest = read_number(text + (*text == '+'), &value);
  if (!rest || parse_choice(rest + strspn(rest, SPACES), units) < 0) return false;
  if (value > PARSE_MOST_SECONDS) return false;
  *seconds = (double)value;
  return true;
}

size_t parse_distance(const char *a, size_t length, const char *b) {
  size_t row[64];
  size_t width = strlen(b);
  if (width >= sizeof row / sizeof *row) return SIZE_MAX;
  for (size_t j = 0; j <= width; j++) row[j] = j;

  for (size_t i = 0; i < length; i++) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= width; j++) {
      size_t best = diagonal + (toupper((unsigned char)a[i]) != toupper((unsigned char)b[j - 1]));
      diagonal = row[j];
      if (row[j] + 1 < best) best = row[j] + 1;
      if (row[j - 1] + 1 < best) best = row[j - 1] + 1;
      row[j] = best;
    }
  }
  return row[width];
}
