#include "network/ucx/packets.h"

#include <slabshmem/arch/portable.h>
#include <string.h>

#include "base/array.h"
#include "base/log.h"
#include "base/system/os.h"
#include "bootstrap/node.h"
#include "network/ucx/transfers.h"
#include "network/ucx/worker.h"

/* Travels behind a packet's bytes, in the same buffer. */
typedef struct {
  int pe;
  uint16_t number; /* UCX does not promise to keep active messages in order */
  uint16_t wants_receipt;
} trailer_t;

_Static_assert(sizeof(trailer_t) <= PACKET_TRAILER_BYTES, "a packet has room for its trailer");

/* A packet that UCX keeps in its buffers for us. */
typedef struct {
  char *bytes;
  size_t size;
  trailer_t trailer;
} held_packet_t;

typedef struct {
  held_packet_t *queue; /* in the order of arrival, from first up to end */
  size_t first, end, capacity;
  held_packet_t taken;
  struct {
    uint16_t sent, taken;
  } * numbers; /* by PE */
} channel_state_t;

static channel_state_t channels[CHANNELS]; /* under the worker's lock */

static ucs_status_t on_packet(void *argument, const void *header, size_t header_size, void *data,
                              size_t size, const ucp_am_recv_param_t *params) {
  (void)header, (void)header_size, (void)params;
  channel_state_t *channel = argument;
  if (size < sizeof(trailer_t)) return UCS_OK;
  held_packet_t packet = {data, size - sizeof(trailer_t)};
  memcpy(&packet.trailer, packet.bytes + packet.size, sizeof packet.trailer);
  if (packet.trailer.pe < 0 || packet.trailer.pe >= node.npes) return UCS_OK;

  if (channel->first && channel->first >= channel->end / 2) {
    channel->end -= channel->first;
    memmove(channel->queue, channel->queue + channel->first, channel->end * sizeof packet);
    channel->first = 0;
  }
  if (!array_reserve(&channel->queue, &channel->capacity, channel->end + 1, sizeof packet)) {
    worker_track(UCS_STATUS_PTR(UCS_ERR_NO_MEMORY), packet.trailer.pe);
    return UCS_OK;
  }
  channel->queue[channel->end++] = packet;
  return UCS_INPROGRESS; /* keeps the data until am_data_release */
}

static ucs_status_t set_handler(channel_t channel, ucp_am_recv_callback_t handler) {
  ucp_am_handler_param_t params = {
      .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                    UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
      .id = channel,
      .flags = UCP_AM_FLAG_WHOLE_MSG | UCP_AM_FLAG_PERSISTENT_DATA,
      .cb = handler,
      .arg = &channels[channel]};
  ucs_status_t status = ucp.worker_set_am_recv_handler(worker_lock(), &params);
  worker_unlock();
  return status;
}

int ucx_packets_open(void) {
  for (channel_t i = 0; i < CHANNELS; i++) {
    channels[i].numbers = os_calloc((size_t)node.npes, sizeof *channels[i].numbers);
    if (!channels[i].numbers) return SHMEMX_ERR_NO_MEMORY;
    ucs_status_t status = set_handler(i, on_packet);
    if (status)
      return fail_because(SHMEMX_ERR_SYSTEM, "UCX gives no active messages: %s",
                          ucp.status_string(status));
  }
  return SHMEMX_SUCCESS;
}

void ucx_packets_close(void) {
  for (channel_t i = 0; i < CHANNELS && channels[i].numbers; i++) {
    channel_state_t *channel = &channels[i];
    set_handler(i, NULL);
    ucp_worker_h worker = worker_lock();
    while (channel->first < channel->end)
      ucp.am_data_release(worker, channel->queue[channel->first++].bytes);
    worker_unlock();
    free(channel->queue);
    free(channel->numbers);
    *channel = (channel_state_t){0};
  }
}

net_transfer_t ucx_send_packet(channel_t channel, int pe, void *bytes, size_t size,
                               bool wants_receipt) {
  static const ucp_request_param_t eagerly = {
      .op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_MEMORY_TYPE,
      .flags = UCP_AM_SEND_FLAG_EAGER,
      .memory_type = UCS_MEMORY_TYPE_HOST};
  worker_lock();
  trailer_t trailer = {node.pe, channels[channel].numbers[pe].sent++, wants_receipt};
  memcpy((char *)bytes + size, &trailer, sizeof trailer);
  ucp_ep_h endpoint = worker_endpoint(pe);
  net_transfer_t transfer = worker_track(
      endpoint ? ucp.am_send_nbx(endpoint, channel, NULL, 0, bytes, size + sizeof trailer, &eagerly)
               : UCS_STATUS_PTR(UCS_ERR_UNREACHABLE),
      pe);
  worker_unlock();
  if (!wants_receipt) return transfer;
  ucx_abandon(&transfer); /* once the receipt is here, the buffer is free too */
  return ucx_receive(pe, (int)channel, NULL, 0);
}

/* Takes the oldest packet that is the next from its PE. Nearly always that is the first. */
static bool take_from(channel_t index, packet_t *packet) {
  channel_state_t *channel = &channels[index];
  for (size_t i = channel->first; i < channel->end; i++) {
    held_packet_t found = channel->queue[i];
    if (found.trailer.number != channel->numbers[found.trailer.pe].taken) continue;
    channel->numbers[found.trailer.pe].taken++;
    held_packet_t *first = &channel->queue[channel->first];
    memmove(first + 1, first, (i - channel->first++) * sizeof found);
    channel->taken = found;
    SHMEMI_ASSERT((uintptr_t)found.bytes % _Alignof(uint64_t) == 0);
    *packet = (packet_t){index, found.trailer.pe, found.bytes, found.bytes + found.size};
    return true;
  }
  return false;
}

static bool take_queued(bool only_replies, packet_t *packet) {
  return take_from(CHANNEL_REPLIES, packet) ||
         (!only_replies && take_from(CHANNEL_REQUESTS, packet));
}

bool ucx_take_packet(bool only_replies, packet_t *packet) {
  worker_lock();
  bool found = take_queued(only_replies, packet);
  if (!found) {
    worker_progress();
    found = take_queued(only_replies, packet);
  }
  worker_unlock();
  return found;
}

void ucx_release_packet(channel_t channel) {
  ucp_worker_h worker = worker_lock();
  trailer_t trailer = channels[channel].taken.trailer;
  ucp.am_data_release(worker, channels[channel].taken.bytes);
  worker_unlock();
  if (!trailer.wants_receipt) return;
  net_transfer_t receipt = ucx_send(trailer.pe, (int)channel, NULL, 0);
  ucx_abandon(&receipt);
}

void ucx_sleep(uint64_t duration_ns) {
  bool has_packets = false;
  worker_lock();
  for (channel_t i = 0; i < CHANNELS; i++) has_packets |= channels[i].first < channels[i].end;
  if (has_packets)
    worker_unlock();
  else
    worker_sleep_and_unlock(duration_ns);
}
