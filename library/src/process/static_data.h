/* Makes the program's global and static variables reachable by load and store from other PEs. */
#ifndef PROCESS_STATIC_DATA_H
#define PROCESS_STATIC_DATA_H

/* Collective over the world, once. Ends the job if the PEs run different programs. */
void static_data_share(const char *routine);

#endif
