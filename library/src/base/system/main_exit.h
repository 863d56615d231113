/* After main has called pthread_exit, the process ends with the program's last thread. Helper
 * threads would keep it alive, so one more of them waits for that moment and calls exit. */
#ifndef BASE_SYSTEM_MAIN_EXIT_H
#define BASE_SYSTEM_MAIN_EXIT_H

/* Call whenever a helper thread has started. It makes no thread while main is running. */
void main_exit_watch(void);

#endif
