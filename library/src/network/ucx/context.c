#include "network/ucx/context.h"

#include <pthread.h>
#include <slabshmem/arch/portable.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/os.h"
#include "network/heartbeat.h"

/* An older UCX warns if it is asked for the release of the headers. */
enum { OLDEST_MINOR = 13 };

enum { HAS_TCP = 1, HAS_UD = 2, HAS_RC = 4, HAS_SRD = 8 };

/* The user's own variable wins. */
static void set_tcp_default(ucp_config_t *settings, const char *variable, const char *value) {
  unsigned major;
  unsigned minor;
  unsigned release;
  ucp.get_version(&major, &minor, &release);
  const char *key = variable + strlen(major == 1 && minor < 17 ? "UCX_TCP_" : "UCX_");
  if (!getenv(variable)) ucp.config_modify(settings, key, value);
}

typedef struct {
  char text[32];
} seconds_t;

static seconds_t whole_seconds(double seconds) {
  enum { MOST = 32000 }; /* that Linux takes for TCP's keepalive */
  seconds_t result;
  snprintf(result.text, sizeof result.text, "%ds", seconds < MOST ? (int)seconds + 1 : MOST);
  return result;
}

static void set_tcp_defaults(ucp_config_t *settings) {
  /* A blocking connect to a host that is cut off would hold the worker's lock for minutes. */
  set_tcp_default(settings, "UCX_TCP_CONN_NB", "y");
  set_tcp_default(settings, "UCX_TCP_KEEPIDLE", whole_seconds(heartbeat_timeout()).text);
  /* For this tie-break UCX reads /proc/net/route whenever an interface gains its first endpoint or
   * loses its last. It aborts if that fails, as it does once the main thread has ended. */
  set_tcp_default(settings, "UCX_TCP_PREFER_DEFAULT", "n");
  /* Large transfers travel in pieces of these sizes, which must fit each other. Ours fill three
   * segments of the loopback interface. UCX's own move them at half the speed, or less. */
  if (getenv("UCX_TCP_RX_SEG_SIZE") || getenv("UCX_TCP_TX_SEG_SIZE")) return;
  set_tcp_default(settings, "UCX_TCP_RX_SEG_SIZE", "190k");
  set_tcp_default(settings, "UCX_TCP_TX_SEG_SIZE", "190k");
}

/* family is UD or RC, and the user may have named it in three ways. */
static void set_timeout(ucp_config_t *settings, const char *family, double seconds) {
  static const char *const VARIANTS[] = {"_VERBS", "_MLX5", ""};
  char variable[32];
  for (size_t i = 0; i < sizeof VARIANTS / sizeof *VARIANTS; i++) {
    snprintf(variable, sizeof variable, "UCX_%s%s_TIMEOUT", family, VARIANTS[i]);
    if (getenv(variable)) return;
  }
  ucp.config_modify(settings, variable + strlen("UCX_"), whole_seconds(seconds).text);
}

/* Our heartbeats decide when a PE is lost, so no transport may give up before them. */
static void set_defaults(ucp_config_t *settings, unsigned transports) {
  enum { RC_TRIES = 8 };
  if (transports & HAS_TCP) set_tcp_defaults(settings);
  if (transports & HAS_UD) set_timeout(settings, "UD", 2 * heartbeat_timeout());
  /* This one is for each try, and the card rounds it to a power of two. */
  if (transports & HAS_RC) set_timeout(settings, "RC", 1.5 * heartbeat_timeout() / RC_TRIES);
  /* A flush would wait for a stopped PE to answer these. */
  if (transports & (HAS_RC | HAS_SRD) && !getenv("UCX_KEEPALIVE_INTERVAL"))
    ucp.config_modify(settings, "KEEPALIVE_INTERVAL", "inf");
}

/* EFA's srd has no events, and UCX passes it over if we ask for any. */
static ucs_status_t create(int npes, unsigned transports, ucx_context_t *context) {
  *context = (ucx_context_t){NULL, transports & (HAS_RC | HAS_SRD), !(transports & HAS_SRD)};
  ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_REQUEST_SIZE |
                                       UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
                         .features = UCP_FEATURE_AM | UCP_FEATURE_TAG |
                                     (context->has_rdma ? UCP_FEATURE_RMA : 0) |
                                     (context->has_events ? UCP_FEATURE_WAKEUP : 0),
                         .request_size = sizeof(int),
                         .estimated_num_eps = (size_t)npes};
  ucp_config_t *settings;
  ucs_status_t status = ucp.config_read(NULL, NULL, &settings);
  if (status) return status;
  set_defaults(settings, transports);
  status = ucp.init_version(1, OLDEST_MINOR, &params, settings, &context->handle);
  ucp.config_release(settings);
  return status;
}

static unsigned transports_of(ucp_context_h context) {
  char *text = NULL;
  size_t size;
  FILE *stream = open_memstream(&text, &size);
  if (!stream) return HAS_TCP;
  ucp.context_print_info(context, stream);
  unsigned found = HAS_TCP;
  if (fclose(stream) == 0)
    found = (strstr(text, " tcp/") ? HAS_TCP : 0) | (strstr(text, " ud_") ? HAS_UD : 0) |
            (strstr(text, " rc_") || strstr(text, " dc_") ? HAS_RC : 0) |
            (strstr(text, " srd/") ? HAS_SRD : 0);
  free(text);
  return found;
}

/* UCX warns on every PE about a setting for a transport that is not in use. So if our guess at the
 * transports was wrong, the context is made again. */
ucs_status_t ucx_context_create(int npes, ucx_context_t *context) {
  unsigned guess = os_has_rdma_device() ? HAS_TCP | HAS_UD | HAS_RC : HAS_TCP;
  ucs_status_t status = create(npes, guess, context);
  if (status) return status;
  unsigned found = transports_of(context->handle);
  if (found == guess) return status;
  ucp.cleanup(context->handle);
  return create(npes, found, context);
}

/* A bit for each type of memory. */
static uint64_t registered_by(uct_component_h component, const char *device) {
  uct_md_config_t *settings;
  uct_md_h domain;
  uct_md_attr_t facts;
  if (ucp.uct_md_config_read(component, NULL, NULL, &settings)) return 0;
  ucs_status_t status = ucp.uct_md_open(component, device, settings, &domain);
  ucp.uct_config_release(settings);
  if (status) return 0;
  status = ucp.uct_md_query(domain, &facts);
  ucp.uct_md_close(domain);
  return status ? 0 : facts.cap.reg_mem_types;
}

static uint64_t registered_by_all(uct_component_h component) {
  uct_component_attr_t facts = {UCT_COMPONENT_ATTR_FIELD_NAME |
                                UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT};
  if (ucp.uct_component_query(component, &facts) || strcmp(facts.name, "ib") != 0 ||
      !facts.md_resource_count)
    return 0;
  facts.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES;
  facts.md_resources = calloc(facts.md_resource_count, sizeof *facts.md_resources);
  uint64_t types =
      facts.md_resources && !ucp.uct_component_query(component, &facts) ? UINT64_MAX : 0;
  for (unsigned i = 0; types && i < facts.md_resource_count; i++)
    types &= registered_by(component, facts.md_resources[i].md_name);
  free(facts.md_resources);
  return types;
}

static ucs_memory_type_t gpu_memory = UCS_MEMORY_TYPE_UNKNOWN;

/* UCP accepts any GPU memory, and where the card cannot reach it, copies it in the program's CUDA
 * context. Only the layer below tells what the card can do. */
static void find_gpu_memory(void) {
  uct_component_h *components;
  unsigned count;
  uint64_t types = 0;
  if (ucp.uct_query_components(&components, &count)) return;
  for (unsigned i = 0; i < count; i++) types |= registered_by_all(components[i]);
  ucp.uct_release_component_list(components);
  if (types & shmemi_bit(UCS_MEMORY_TYPE_CUDA)) gpu_memory = UCS_MEMORY_TYPE_CUDA;
  if (types & shmemi_bit(UCS_MEMORY_TYPE_ROCM)) gpu_memory = UCS_MEMORY_TYPE_ROCM;
}

ucs_memory_type_t ucx_gpu_memory(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_gpu_memory);
  return gpu_memory;
}
