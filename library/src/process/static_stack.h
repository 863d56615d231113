/* For a thread or coroutine whose stack is one of the program's variables. */
#ifndef PROCESS_STATIC_STACK_H
#define PROCESS_STATIC_STACK_H

/* Runs work that replaces pages of variables, on another stack if the caller's is among them. The
 * work must write to no variable until it is done. Returns its result, or else ENOMEM. */
int static_stack_avoid(int (*work)(void *context), void *context);

#endif
