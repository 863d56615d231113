#include "messages/bulk.h"

#include "base/sanitizer.h"
#include "base/system/os.h"
#include "bootstrap/node.h"

enum { MOST_BULKS = 32 };

typedef struct {
  int pe;
  bool is_put;
  ticket_t *latest_write;
  char *address;
  size_t size;
  char *bytes; /* that the network uses */
  pinned_buffer_t *pinned;
  char *staging; /* MOST_BULK_BYTES, for memory that cannot be lent */
  net_transfer_t moving;
} bulk_t;

static bulk_t bulks[MOST_BULKS];
static atomic_int count; /* the first so many are under way, the oldest first */
static char *staging;

bool bulk_open(void) {
  staging = os_map_private((size_t)MOST_BULKS * MOST_BULK_BYTES);
  for (size_t i = 0; staging && i < MOST_BULKS; i++)
    bulks[i].staging = staging + i * MOST_BULK_BYTES;
  return staging != NULL;
}

/* What is left are sends that have arrived, though the network has not said so yet. */
void bulk_close(void) {
  for (int i = 0; i < count && !node.network->is_halted(); i++)
    node.network->abandon(&bulks[i].moving);
  count = 0;
  os_unmap(staging, (size_t)MOST_BULKS * MOST_BULK_BYTES);
  staging = NULL;
}

bool bulk_has_room(void) { return count < MOST_BULKS; }
bool bulk_is_active(void) { return count != 0; }

bool bulk_is_receiving(int pe) {
  for (int i = count - 1; i >= 0; i--)
    if (bulks[i].is_put && bulks[i].pe == pe) return true;
  return false;
}

void bulk_start(const sender_t *sender, const op_t *op, char *address, pinned_buffer_t *pinned) {
  bulk_t *bulk = &bulks[count];
  SHMEMI_ASSERT(bulk_has_room() && op->size <= MOST_BULK_BYTES);
  char *bytes = pinned                                 ? pinned->bytes
                : route_is_lendable(address, op->size) ? address
                                                       : bulk->staging;
  *bulk = (bulk_t){
      sender->pe,   op->kind != OP_BULK_GET, sender->latest_write, address, op->size, bytes, pinned,
      bulk->staging};
  if (!bulk->is_put && bytes == bulk->staging) memcpy(bytes, address, op->size);
  memcheck_note_transfer(bytes, op->size);
  bulk->moving = bulk->is_put ? node.network->receive(bulk->pe, TAG_BULK_PUT, bytes, op->size)
                              : node.network->send(bulk->pe, TAG_BULK_GET, bytes, op->size);
  count++;
}

static void finish(const bulk_t *bulk) {
  if (bulk->is_put && bulk->pinned)
    operation_write_to_gpu(bulk->pinned, bulk->address, bulk->size, bulk->latest_write);
  else if (bulk->pinned)
    copier_give_back(bulk->pinned);
  else if (bulk->is_put && bulk->bytes == bulk->staging)
    memcpy(bulk->address, bulk->bytes, bulk->size);
}

/* Each look polls the network, so a transfer gets none before the older ones of its kind. */
static bool follows_another(const bulk_t *bulk) {
  for (const bulk_t *older = bulks; older < bulk; older++)
    if (older->pe == bulk->pe && older->is_put == bulk->is_put) return true;
  return false;
}

bool bulk_poll(void) {
  int before = count;
  for (int i = 0; i < count;) {
    if (follows_another(&bulks[i]) || !node.network->is_done(&bulks[i].moving)) {
      i++;
      continue;
    }
    bulk_t ended = bulks[i];
    finish(&ended);
    memmove(&bulks[i], &bulks[i + 1], (size_t)(count - 1 - i) * sizeof ended);
    bulks[--count] = ended;
  }
  return count < before;
}
