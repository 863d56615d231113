#include "messages/server.h"

#include <pthread.h>

#include "base/system/os.h"
#include "bootstrap/node.h"
#include "messages/bulk.h"
#include "messages/outbox.h"

/* A sender whose next operation must wait is parked with the rest of its packets, so that
 * other senders and all replies go on. */
enum { MOST_PARKED = 16, BACKLOG_BYTES = 8 * PACKET_BYTES };

typedef struct {
  sender_t sender;
  char *bytes; /* BACKLOG_BYTES */
  size_t start, end;
} backlog_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* over incoming packets and all below */
static char *memory;
static ticket_t *latest_writes; /* by PE */
static backlog_t backlogs[MOST_PARKED];
static atomic_int parked; /* the first so many */

static size_t memory_bytes(void) {
  return (size_t)MOST_PARKED * BACKLOG_BYTES + (size_t)node.npes * sizeof *latest_writes;
}

bool server_open(void) {
  memory = os_map_private(memory_bytes());
  if (!memory) return false;
  for (size_t i = 0; i < MOST_PARKED; i++) backlogs[i].bytes = memory + i * BACKLOG_BYTES;
  latest_writes = (void *)(memory + (size_t)MOST_PARKED * BACKLOG_BYTES);
  return bulk_open();
}

void server_close(void) {
  bulk_close();
  os_unmap(memory, memory_bytes());
  memory = NULL;
  parked = 0;
}

/* Applies operations until one must wait. Returns how many bytes it is done with. */
static size_t apply_some(sender_t *sender, const char *bytes, size_t size) {
  size_t done = 0;
  while (done < size && operation_apply(sender, (const void *)(bytes + done)))
    done += operation_bytes((const void *)(bytes + done));
  SHMEMI_ASSERT(done <= size);
  if (done) outbox_flush(CHANNEL_REPLIES, UINT64_MAX);
  return done;
}

static void append(backlog_t *backlog, const char *bytes, size_t size) {
  if (backlog->end + size > BACKLOG_BYTES) {
    memmove(backlog->bytes, backlog->bytes + backlog->start, backlog->end - backlog->start);
    backlog->end -= backlog->start;
    backlog->start = 0;
  }
  memcpy(backlog->bytes + backlog->end, bytes, size);
  backlog->end += size;
}

static void serve(packet_t packet) {
  size_t size = (size_t)(packet.end - packet.bytes);
  size_t done = 0;
  backlog_t *backlog = backlogs;
  while (backlog < backlogs + parked && backlog->sender.pe != packet.pe) backlog++;
  if (backlog == backlogs + parked) {
    *backlog = (backlog_t){{packet.pe, &latest_writes[packet.pe]}, backlog->bytes};
    done = apply_some(&backlog->sender, packet.bytes, size);
    if (done < size) parked++;
  }
  if (done < size) append(backlog, packet.bytes + done, size - done);
  node.network->release_packet(CHANNEL_REQUESTS);
}

/* Returns whether any has moved on. */
static bool resume_parked(void) {
  bool has_moved = false;
  for (int i = parked - 1; i >= 0; i--) {
    backlog_t backlog = backlogs[i];
    size_t done =
        apply_some(&backlog.sender, backlog.bytes + backlog.start, backlog.end - backlog.start);
    has_moved |= done != 0;
    backlog.start += done;
    int place = backlog.start == backlog.end ? --parked : i;
    backlogs[i] = backlogs[place];
    backlogs[place] = backlog;
  }
  return has_moved;
}

/* Until there is, the network holds the senders back. */
static bool has_room_for_any_packet(void) {
  for (const backlog_t *backlog = backlogs; backlog < backlogs + parked; backlog++)
    if (backlog->end - backlog->start > BACKLOG_BYTES - PACKET_BYTES) return false;
  return parked < MOST_PARKED;
}

bool server_has_work(void) { return parked != 0 || bulk_is_active(); }

bool server_is_busy(void) {
  if (pthread_mutex_trylock(&lock) != 0) return true;
  pthread_mutex_unlock(&lock);
  return false;
}

bool server_poll(void) {
  packet_t packet;
  if (pthread_mutex_trylock(&lock) != 0) return false;
  bool has_moved = bulk_poll();
  has_moved |= resume_parked();
  bool found = node.network->take_packet(!has_room_for_any_packet(), &packet);
  if (found) (packet.channel == CHANNEL_REPLIES ? replies_deliver : serve)(packet);
  pthread_mutex_unlock(&lock);
  return found || has_moved;
}
