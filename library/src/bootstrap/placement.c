#include "bootstrap/placement.h"

#include <hwloc.h>
#include <sched.h>

enum { MOST_GPUS = 64 };

placement_t placement;

static hwloc_topology_t topology; /* NULL if hwloc cannot read the machine */
static hwloc_bitmap_t own_cpus, own_nodes;
static int turn; /* spreads neighbouring PEs over equally near GPUs */

uint64_t placement_affinity(void) {
  cpu_set_t allowed[8] = {0};
  uint64_t digest = 0;
  sched_getaffinity(0, sizeof allowed, allowed);
  for (size_t i = 0; i < sizeof allowed; i++)
    digest = (digest ^ ((const unsigned char *)allowed)[i]) * 0x100000001b3U;
  return digest;
}

static hwloc_topology_t load_topology(bool with_devices) {
  hwloc_topology_t loaded;
  if (hwloc_topology_init(&loaded) != 0) return NULL;
  if (with_devices) hwloc_topology_set_io_types_filter(loaded, HWLOC_TYPE_FILTER_KEEP_ALL);
  if (hwloc_topology_load(loaded) == 0) return loaded;
  hwloc_topology_destroy(loaded);
  return NULL;
}

/* An even slice of the allowed processors, in the order in which they lie in the machine. */
static void take_share(hwloc_const_bitmap_t allowed, int rank, int sharers) {
  int count = hwloc_get_nbobjs_inside_cpuset_by_type(topology, allowed, HWLOC_OBJ_PU);
  int first = rank * count / sharers;
  int last = (rank + 1) * count / sharers;
  hwloc_obj_t unit = NULL;
  hwloc_bitmap_zero(own_cpus);
  for (int i = 0; i <= first || i < last; i++) {
    unit = hwloc_get_next_obj_inside_cpuset_by_type(topology, allowed, HWLOC_OBJ_PU, unit);
    if (!unit) break;
    if (i == first) turn = sharers > 1 ? rank : (int)unit->parent->logical_index;
    if (i >= first) hwloc_bitmap_set(own_cpus, unit->os_index);
  }
  int cores = hwloc_get_nbobjs_inside_cpuset_by_type(topology, own_cpus, HWLOC_OBJ_CORE);
  placement.cores = cores > 1 ? cores : 1;
  placement.crowded = sharers > count;
}

void placement_choose(int rank, int sharers) {
  placement =
      (placement_t){.cores = 1, .crowded = true, .cpus = "unknown", .numa_nodes = "unknown"};
  turn = rank;
  if (topology) hwloc_topology_destroy(topology);
  if (!own_cpus) own_cpus = hwloc_bitmap_alloc();
  if (!own_nodes) own_nodes = hwloc_bitmap_alloc();
  hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
  hwloc_bitmap_t near = hwloc_bitmap_alloc();
  topology = own_cpus && own_nodes && allowed && near ? load_topology(false) : NULL;

  if (topology) {
    if (hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD) != 0) hwloc_bitmap_fill(allowed);
    take_share(allowed, rank, sharers);
    hwloc_cpuset_to_nodeset(topology, own_cpus, own_nodes);
    /* Whole NUMA nodes and not the share alone, so that the program's threads have room. */
    hwloc_cpuset_from_nodeset(topology, near, own_nodes);
    hwloc_bitmap_and(near, near, allowed);
    if (!hwloc_bitmap_isequal(near, allowed))
      hwloc_set_cpubind(topology, near, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_list_snprintf(placement.cpus, sizeof placement.cpus, own_cpus);
    hwloc_bitmap_list_snprintf(placement.numa_nodes, sizeof placement.numa_nodes, own_nodes);
  }
  hwloc_bitmap_free(allowed);
  hwloc_bitmap_free(near);
}

void placement_bind_memory(void *address, size_t size) {
  if (topology && !hwloc_bitmap_isequal(own_nodes, hwloc_topology_get_topology_nodeset(topology)))
    hwloc_set_area_membind(topology, address, size, own_nodes, HWLOC_MEMBIND_BIND,
                           HWLOC_MEMBIND_BYNODESET);
}

/* How far up from the device the first object lies that holds this PE's processors. */
static int distance_to(hwloc_topology_t machine, const char *bus_id) {
  hwloc_obj_t device = machine ? hwloc_get_pcidev_by_busidstring(machine, bus_id) : NULL;
  if (!device) return INT_MAX;
  int steps = 0;
  for (hwloc_obj_t above = hwloc_get_non_io_ancestor_obj(machine, device);
       above && !hwloc_bitmap_intersects(above->cpuset, own_cpus); above = above->parent)
    steps++;
  return steps;
}

int placement_nearest_gpu(int count, void (*bus_id)(int device, char *text, size_t capacity)) {
  if (count <= 1) return 0;
  hwloc_topology_t machine = topology ? load_topology(true) : NULL;
  int nearest[MOST_GPUS];
  int found = 0;
  int least = INT_MAX;
  for (int device = 0; device < count && device < MOST_GPUS; device++) {
    char text[32];
    bus_id(device, text, sizeof text);
    int distance = distance_to(machine, text);
    if (distance < least) found = 0;
    if (distance <= least) {
      least = distance;
      nearest[found++] = device;
    }
  }
  if (machine) hwloc_topology_destroy(machine);
  return found ? nearest[turn % found] : 0;
}
