#include "transport/mpi/leaders.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/os.h"
#include "base/wait.h"
#include "bootstrap/node.h"
#include "transport/mpi/comms.h"

struct bridge {
  MPI_Comm all, leaders;
  int nodes, own_node;
  MPI_Request sending;
};

static MPI_Datatype unit_type;
static MPI_Op combining;
static _Thread_local bridge_combine_t current_combine;

bridge_t *bridge_create(void) {
  bridge_t *bridge = os_calloc(1, sizeof *bridge);
  if (bridge) *bridge = (bridge_t){MPI_COMM_NULL, MPI_COMM_NULL, .sending = MPI_REQUEST_NULL};
  return bridge;
}

void bridge_connect(bridge_t *bridge, members_t members, int tag, bool is_leader) {
  int range[1][3] = {{members.start, members_pe(members, members.size - 1), members.stride}};
  MPI_Group job;
  MPI_Group team;
  gate_enter();
  PMPI_Comm_group(comms.teams, &job);
  PMPI_Group_range_incl(job, 1, range, &team);
  PMPI_Comm_create_group(comms.teams, team, tag, &bridge->all);
  PMPI_Group_free(&team);
  PMPI_Group_free(&job);
  PMPI_Comm_split(bridge->all, is_leader ? 0 : MPI_UNDEFINED, 0, &bridge->leaders);
  if (is_leader) {
    PMPI_Comm_size(bridge->leaders, &bridge->nodes);
    PMPI_Comm_rank(bridge->leaders, &bridge->own_node);
  }
  gate_leave();
}

static void finish(MPI_Request *request) {
  int done = 0;
  for (waiter_t waiter = {&node.progress};
       GATED(PMPI_Test(request, &done, MPI_STATUS_IGNORE)), !done;)
    wait_idle(&waiter);
}

void bridge_destroy(bridge_t *bridge) {
  if (!bridge) return;
  if (bridge->leaders != MPI_COMM_NULL) GATED(PMPI_Comm_free(&bridge->leaders));
  if (bridge->all != MPI_COMM_NULL) GATED(PMPI_Comm_free(&bridge->all));
  free(bridge);
}

void bridge_gather(bridge_t *bridge, const void *own, void *all, size_t size) {
  GATED(PMPI_Allgather(own, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, bridge->all));
}

int bridge_nodes(const bridge_t *bridge) { return bridge->nodes; }
int bridge_own_node(const bridge_t *bridge) { return bridge->own_node; }

void bridge_send(bridge_t *bridge, int distance, const void *bytes, size_t size) {
  if (bridge->sending != MPI_REQUEST_NULL) GATED(PMPI_Request_free(&bridge->sending));
  GATED(PMPI_Isend(bytes, (int)size, MPI_BYTE, (bridge->own_node + distance) % bridge->nodes, 0,
                   bridge->leaders, &bridge->sending));
}

void bridge_receive(bridge_t *bridge, int distance, void *bytes, size_t size) {
  MPI_Request request;
  GATED(PMPI_Irecv(bytes, (int)size, MPI_BYTE,
                   (bridge->own_node + bridge->nodes - distance) % bridge->nodes, 0,
                   bridge->leaders, &request));
  finish(&request);
  finish(&bridge->sending);
}

void bridge_broadcast(bridge_t *bridge, void *bytes, size_t size, int root_node) {
  GATED(PMPI_Bcast(bytes, (int)size, MPI_BYTE, root_node, bridge->leaders));
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the signature. */
static void combine_units(void *more, void *total, int *count, MPI_Datatype *type) {
  (void)type;
  current_combine(total, more, (size_t)*count * BRIDGE_UNIT);
}

static void define_combining(void) {
  GATED(PMPI_Type_contiguous(BRIDGE_UNIT, MPI_BYTE, &unit_type));
  GATED(PMPI_Type_commit(&unit_type));
  GATED(PMPI_Op_create(combine_units, 1, &combining));
}

void bridge_reduce(bridge_t *bridge, void *bytes, size_t size, bridge_combine_t combine) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, define_combining);
  current_combine = combine;
  GATED(PMPI_Allreduce(MPI_IN_PLACE, bytes, (int)(size / BRIDGE_UNIT), unit_type, combining,
                       bridge->leaders));
}
