#include "network/ucx/context.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An older UCX warns if it is asked for the release of the headers. */
enum { OLDEST_MINOR = 13 };

/* The user's own variable wins. */
static void set_default(ucp_config_t *settings, const char *variable, const char *value) {
  unsigned major;
  unsigned minor;
  unsigned release;
  ucp.get_version(&major, &minor, &release);
  const char *key = variable + strlen(major == 1 && minor < 17 ? "UCX_TCP_" : "UCX_");
  if (!getenv(variable)) ucp.config_modify(settings, key, value);
}

static void set_tcp_defaults(ucp_config_t *settings) {
  /* A blocking connect to a host that is cut off would hold the worker's lock for minutes. */
  set_default(settings, "UCX_TCP_CONN_NB", "y");
  /* Large transfers travel in pieces of these sizes, which must fit each other. Ours fill three
   * segments of the loopback interface. UCX's own move them at half the speed, or less. */
  if (getenv("UCX_TCP_RX_SEG_SIZE") || getenv("UCX_TCP_TX_SEG_SIZE")) return;
  set_default(settings, "UCX_TCP_RX_SEG_SIZE", "190k");
  set_default(settings, "UCX_TCP_TX_SEG_SIZE", "190k");
}

static ucs_status_t create(int npes, bool is_for_tcp, ucp_context_h *context) {
  ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_REQUEST_SIZE |
                                       UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
                         .features = UCP_FEATURE_AM | UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP,
                         .request_size = sizeof(int),
                         .estimated_num_eps = (size_t)npes};
  ucp_config_t *settings;
  *context = NULL;
  ucs_status_t status = ucp.config_read(NULL, NULL, &settings);
  if (status) return status;
  if (is_for_tcp) set_tcp_defaults(settings);
  status = ucp.init_version(1, OLDEST_MINOR, &params, settings, context);
  ucp.config_release(settings);
  return status;
}

static bool has_tcp(ucp_context_h context) {
  char *text = NULL;
  size_t size;
  FILE *stream = open_memstream(&text, &size);
  if (!stream) return true;
  ucp.context_print_info(context, stream);
  bool found = fclose(stream) != 0 || strstr(text, " tcp/") != NULL;
  free(text);
  return found;
}

/* UCX warns on every PE about a setting for a transport that is not in use. */
ucs_status_t ucx_context_create(int npes, ucp_context_h *context) {
  ucs_status_t status = create(npes, true, context);
  if (status || has_tcp(*context)) return status;
  ucp.cleanup(*context);
  return create(npes, false, context);
}
