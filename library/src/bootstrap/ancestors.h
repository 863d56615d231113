/* Tells which of this process's environment variables were set last, from the environments with
 * which its ancestors began. */
#ifndef BOOTSTRAP_ANCESTORS_H
#define BOOTSTRAP_ANCESTORS_H

/* How many ancestors in a row, from the parent up, have the variable with this process's value. One
 * that cannot be read, as another user's, ends the row. */
int ancestors_with_variable(const char *name);

#endif
