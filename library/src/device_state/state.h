/* The job as kernels see it. Its constants are written once into each module. What changes later is
 * in tables in device memory. Calls that return int give a status. None is collective. */
#ifndef DEVICE_STATE_STATE_H
#define DEVICE_STATE_STATE_H

/* Makes the tables and starts the threads that serve kernels, unless that is done. */
int device_state_open(void);

/* The same, and then it writes those constants that have become known. A new heap calls this last.
 */
int device_state_publish(void);

/* Waits for all kernels first. */
void device_state_close(void);

#endif
