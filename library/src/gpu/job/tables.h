/* The job as kernels see it: its heaps and teams, in device memory and in each translation unit's
 * constants. Calls that return int give a status. None is collective. */
#ifndef GPU_JOB_TABLES_H
#define GPU_JOB_TABLES_H

#include "memory/heap/heap.h"

/* Ends the job unless a program was compiled with this SHMEMI_JOB_LAYOUT. */
void tables_require_layout(int layout);

/* Whether the program has been compiled with <shmemx_device.h> for a GPU. */
bool tables_have_listeners(void);

/* A module that was compiled at run time gets the job's constants, now and whenever they change. */
int tables_add_module(void *module);
int tables_remove_module(void *module);

/* The slab behind shmemx_dev_malloc, or zeros. It needs no job, and outlasts one. */
int tables_set_dev_heap(shmemx_slab_t slab);

/* Keeps the tables in step with the teams. */
extern const team_listener_t tables_team_listener;

/* On first use. */
int tables_open(void);
void tables_close(void);

/* The region of a heap or a growing slab. The meeting place, if there is one, holds
 * tables_meeting_size zeros. */
int tables_add_region(const region_t *region, const heap_t *meeting);
/* Kernels leave such a region to the host, also on their own PE. */
int tables_add_host_region(const region_t *region);
/* Lets kernels load and store outside the heaps on their own PE, until the job ends. */
int tables_allow_own_memory(void);
void tables_remove_region(const region_t *region);
size_t tables_meeting_size(const team_t *team);

/* Whether kernels can make collective calls on the team. */
bool tables_let_team_meet(const team_t *team);

#endif
