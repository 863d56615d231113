#include "base/config.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/parse.h"

config_t config;

const char *const MEMORY_NAMES[] = {"host", "pinned", "managed", "device", NULL};
const char *const SLAB_STRATEGY_NAMES[] = {"pow2bins", "single", "dlmalloc", "finebins", NULL};
static const char *const ALLOCATOR_NAMES[] = {"auto", "coarsegrained", "finegrained", "uncached",
                                              NULL};
static const char *const TRANSPORT_NAMES[] = {"auto", "mpi", "ucx", NULL};
static const char *const BOOTSTRAP_NAMES[] = {"auto", "none", NULL};

typedef enum {
  TEXT,
  SIZE,
  SECONDS,
  SECONDS_OR_NEVER,
  CHOICE,
  SWITCH,
  SWITCH_OR_AUTO,
  PRESENCE
} kind_t;
enum { MOST_NAMES = 3 };

typedef struct {
  const char *names[MOST_NAMES]; /* the first one that is set wins */
  kind_t kind;
  void *field;
  const char *fallback; /* parsed like a value; NULL leaves the field as config_read clears it */
  const char *help;
  const char *const *choices;
  size_t least, most; /* of a size; most 0 means no limit of its own */
} variable_t;

/* clang-format off */
static const variable_t VARIABLES[] = {
  {{"ROCSHMEM_HEAP_STRATEGY"}, TEXT, config.heap_strategy,
   .help = "single, pow2bins, dlmalloc, pinned, a registered name, or the path of a shared object; "
           "unset: " SLABSHMEM_DEFAULT_STRATEGY ", or pinned for pinned and managed memory"},
  {{"ROCSHMEM_HEAP_SIZE", "SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE"}, SIZE, &config.heap_size,
   .help = "the default heap's size; unset: it grows to this PE's share of the memory"},
  {{"NVSHMEM_SYMMETRIC_SIZE"}, SIZE, &config.nvshmem_heap_size,
   .help = "the least size of nvshmem_malloc's device heap, unless ROCSHMEM_HEAP_SIZE is set"},
  {{"ROCSHMEM_HEAP_MEMORY"}, CHOICE, &config.heap_memory, "host",
   .help = "the default heap's kind of memory", .choices = MEMORY_NAMES},
  {{"ROCSHMEM_HEAP_ALLOCATOR_TYPE"}, CHOICE, &config.heap_allocator, "auto",
   .help = "the grain of device memory on AMD, and the default heap after rocshmem_init",
   .choices = ALLOCATOR_NAMES},
  {{"ROCSHMEM_SLAB_SIZE"}, SIZE, &config.slab_size,
   .help = "the size of a slab that is created with size 0; unset: it grows", .least = 1},
  {{"ROCSHMEM_SLAB_STRATEGY"}, CHOICE, &config.slab_strategy, "finebins",
   .help = "the strategy of a slab that is created with none", .choices = SLAB_STRATEGY_NAMES},
  {{"ROCSHMEM_LOWLAT_SIZE"}, SIZE, &config.lowlat_size, "8K",
   .help = "the shared memory of a block's low-latency pool", .most = 1 << 20},
  {{"ROCSHMEM_STAGING_SIZE"}, SIZE, &config.staging_size, "16M",
   .help = "the ring of a queue of staged copies", .least = 4096, .most = 1 << 30},
  {{"ROCSHMEM_HUGE_PAGES"}, SWITCH_OR_AUTO, &config.huge_pages, "auto",
   .help = "huge pages for heaps in host memory"},
  {{"ROCSHMEM_TRANSPORT"}, CHOICE, &config.transport, "auto",
   .help = "mpi and ucx treat every other PE as remote; auto: between nodes, MPI if the job "
           "started through it and UCX has no RDMA, else UCX", .choices = TRANSPORT_NAMES},
  {{"ROCSHMEM_BOOTSTRAP"}, CHOICE, &config.bootstrap, "auto",
   .help = "none makes shmem_init start one PE under any launcher", .choices = BOOTSTRAP_NAMES},
  {{"ROCSHMEM_BOOTSTRAP_TIMEOUT"}, SECONDS, &config.bootstrap_timeout, "120",
   .help = "how long a job that starts without MPI waits for its PEs"},
  {{"ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME"}, TEXT, config.bootstrap_ifname,
   .help = "the interface that a unique id listens on; unset: the one that the host's name "
           "resolves to"},
  {{"ROCSHMEM_PEER_TIMEOUT"}, SECONDS, &config.peer_timeout, "30",
   .help = "how long a PE may be out of reach before the job ends"},
  {{"ROCSHMEM_WAIT_WARNING"}, SECONDS_OR_NEVER, &config.wait_warning, "60",
   .help = "after so long a wait, on the host or in a kernel, prints what it waits for"},
  {{"ROCSHMEM_WAIT_TIMEOUT"}, SECONDS_OR_NEVER, &config.wait_timeout, "none",
   .help = "after so long a wait prints that line, and ends the job"},
  {{"ROCSHMEM_MPI_THREADS"}, SWITCH, &config.mpi_threads, "on",
   .help = "off gives the program the MPI thread level that it asks for, and refuses what needs "
           "a progress thread"},
  {{"ROCSHMEM_CHECK"}, SWITCH, &config.check, "off", .help = "costly checks for misuse"},
  {{"ROCSHMEM_STATS"}, SWITCH, &config.stats, "off", .help = "a heap report at the end"},
  {{"ROCSHMEM_STATS_FILE"}, TEXT, config.stats_file,
   .help = "where to write the report as an HTML page"},
  {{"SHMEM_VERSION", "SMA_VERSION"}, PRESENCE, &config.version,
   .help = "any value prints the version at start-up"},
  {{"SHMEM_INFO", "SMA_INFO"}, PRESENCE, &config.info,
   .help = "any value prints this list and the placement at start-up"},
  {{"SHMEM_DEBUG", "SMA_DEBUG"}, PRESENCE, &config.debug,
   .help = "any value prints a line for each heap that is created"},
};
/* clang-format on */

#define EACH_VARIABLE(v) \
  for (const variable_t *v = VARIABLES; (v) < VARIABLES + sizeof VARIABLES / sizeof *(v); (v)++)

/* The name under which the variable is set to something other than white space, or NULL. */
static const char *name_in_use(const variable_t *variable) {
  for (int i = 0; i < MOST_NAMES && variable->names[i]; i++) {
    const char *text = getenv(variable->names[i]);
    char nothing[1];
    if (text && !parse_trim(text, nothing, sizeof nothing)) return variable->names[i];
  }
  return NULL;
}

static void describe_values(const variable_t *variable, char *out, size_t capacity) {
  size_t length = 0;
  out[0] = '\0';
  if (variable->kind == SIZE)
    snprintf(out, capacity, "a size from %s to %s, such as 65536, 512M or 1.5G",
             SIZE_TEXT(variable->least),
             SIZE_TEXT(variable->most ? variable->most : PARSE_LARGEST_SIZE));
  if (variable->kind == SECONDS)
    snprintf(out, capacity, "seconds above 0 and up to %d, such as 30 or 0.5", PARSE_MOST_SECONDS);
  if (variable->kind == SECONDS_OR_NEVER)
    snprintf(out, capacity, "seconds up to %d, such as 30 or 0.5; 0, none, never or off for never",
             PARSE_MOST_SECONDS);
  if (variable->kind == SWITCH || variable->kind == SWITCH_OR_AUTO)
    snprintf(out, capacity, "%s1, on, yes, true, 0, off, no or false",
             variable->kind == SWITCH ? "" : "auto, ");
  if (variable->kind == TEXT) snprintf(out, capacity, "under %d characters", CONFIG_TEXT_BYTES);
  for (const char *const *choice = variable->choices; choice && *choice; choice++) {
    const char *joint = choice[1] ? ", " : " or ";
    length +=
        (size_t)snprintf(out + length, capacity - length, "%s%s", length ? joint : "", *choice);
  }
}

/* Returns what is wrong with the size, or NULL. */
static const char *store_size(const variable_t *variable, const char *name, const char *text,
                              bool warn) {
  size_t *size = variable->field;
  switch (parse_size(text, size)) {
    case PARSE_JUNK: return "is not a size";
    case PARSE_NEGATIVE: return "is negative";
    case PARSE_AMBIGUOUS: return "is ambiguous (use one decimal point and no commas)";
    case PARSE_TOO_LARGE: return "is too large";
    case PARSE_IGNORED_TAIL:
      if (warn)
        log_line("shmem_init", "warning: %s='%s' is read as %s; text after the suffix is ignored",
                 name, text, SIZE_TEXT(*size));
      break;
    case PARSE_OK: break;
  }
  if (variable->most && *size > variable->most) return "is too large";
  return *size < variable->least ? "is too small" : NULL;
}

static const char *store_switch_or_auto(int *field, const char *text) {
  bool on;
  if (strcasecmp(text, "auto") == 0)
    *field = SWITCH_AUTO;
  else if (parse_switch(text, &on) == PARSE_OK)
    *field = on ? SWITCH_ON : SWITCH_OFF;
  else
    return "is not known";
  return NULL;
}

static const char *store_seconds(const variable_t *variable, const char *text) {
  static const char *const never[] = {"none", "never", "off", NULL};
  bool may_be_zero = variable->kind == SECONDS_OR_NEVER;
  double *seconds = variable->field;
  if (may_be_zero && parse_choice(text, never) >= 0) return NULL;
  return parse_seconds(text, seconds) && (may_be_zero || *seconds > 0) ? NULL
                                                                       : "is not a usable time";
}

static const char *store(const variable_t *variable, const char *name, const char *raw, bool warn) {
  char text[CONFIG_TEXT_BYTES];
  if (!parse_trim(raw, text, sizeof text)) return "is too long";
  switch (variable->kind) {
    case SIZE: return store_size(variable, name, text, warn);
    case SWITCH: return parse_switch(text, variable->field) == PARSE_OK ? NULL : "is not known";
    case SWITCH_OR_AUTO: return store_switch_or_auto(variable->field, text);
    case SECONDS:
    case SECONDS_OR_NEVER: return store_seconds(variable, text);
    case CHOICE:
      *(int *)variable->field = parse_choice(text, variable->choices);
      return *(int *)variable->field < 0 ? "is not known" : NULL;
    case TEXT: memcpy(variable->field, text, strlen(text) + 1); break;
    case PRESENCE: *(bool *)variable->field = true; break;
  }
  return NULL;
}

/* The beginnings that make a variable look like a setting. Another product may own any name that
 * begins with a foreign one, so those count only if they resemble a setting. */
static const struct {
  const char *text;
  bool is_foreign;
} PREFIXES[] = {{"ROCSHMEM_"},      {"ROC_SHMEM_"}, {"SLABSHMEM_"}, {"SLAB_SHMEM_"},
                {"SHMEM_"},         {"SHMEMX_"},    {"OPENSHMEM_"}, {"OSHMEM_", true},
                {"NVSHMEM_", true}, {"SMA_", true}, {"", true}};

/* What follows the prefix in names that describe an installation, or that the tools and the library
 * use for themselves. rocSHMEM's MAX_NUM_* raise limits that this library does not have. */
static const char *const OTHER_USES[] = {
    "*HOME", "*ROOT", "*DIR",    "*PATH", "*PREFIX", "*FLAGS",       "*INC",      "*INCLUDE",
    "*LIB",  "*LIBS", "VERSION", "CC",    "CXX",     "CLAIMED_RANK", "MAX_NUM_*", NULL};

static size_t prefix_index(const char *name) {
  size_t i = 0;
  while (strncasecmp(name, PREFIXES[i].text, strlen(PREFIXES[i].text)) != 0) i++;
  return i;
}

static const char *stem_of(const char *name) {
  return name + strlen(PREFIXES[prefix_index(name)].text);
}

static size_t distance_between(const char *a, const char *b) {
  return parse_distance(a, strlen(a), b);
}

/* Every variable is compared with every setting, so cheap tests come first: two edits change the
 * length by two at most, and leave one third of the setting whole. */
static bool is_within_two_edits(const char *name, const char *setting) {
  size_t third = strlen(setting) / 3;
  bool has_part = false;
  if (labs((long)strlen(name) - (long)strlen(setting)) > 2) return false;
  for (const char *at = name; *at && !has_part; at++)
    for (size_t i = 0; i < 3; i++)
      has_part |= toupper((unsigned char)*at) == setting[i * third] &&
                  strncasecmp(at, setting + i * third, third) == 0;
  return has_part && distance_between(name, setting) <= 2;
}

/* Under a known prefix the rest of the name is enough. Without one, short
 * settings are left out, since DMA_DEBUG is close to SMA_DEBUG. */
static bool resembles(const char *name, const char *stem, const char *setting) {
  enum { LONG_NAME = 14 };
  if (stem != name && is_within_two_edits(stem, stem_of(setting))) return true;
  return strlen(setting) >= LONG_NAME && is_within_two_edits(name, setting);
}

/* The setting that the name is or resembles most, or NULL. */
static const char *nearest_setting(const char *name) {
  const char *stem = stem_of(name);
  const char *nearest = NULL;
  EACH_VARIABLE(variable) {
    for (int i = 0; i < MOST_NAMES && variable->names[i]; i++) {
      const char *setting = variable->names[i];
      if (resembles(name, stem, setting) &&
          (!nearest || distance_between(name, setting) < distance_between(name, nearest)))
        nearest = setting;
    }
  }
  return nearest;
}

static void warn_if_meant_as_setting(const char *entry) {
  char name[128];
  size_t length = strcspn(entry, "=");
  snprintf(name, sizeof name, "%.*s", (int)length, entry);
  if (!entry[length] || !entry[length + 1]) return;
  const char *nearest = nearest_setting(name);
  if (nearest ? strcmp(name, nearest) == 0 : PREFIXES[prefix_index(name)].is_foreign) return;
  for (const char *const *use = OTHER_USES; *use; use++)
    if (fnmatch(*use, stem_of(name), 0) == 0) return;

  if (nearest)
    log_line("shmem_init", "warning: %s is not a setting; did you mean %s?", name, nearest);
  else
    log_line("shmem_init", "warning: %s is not a setting and has no effect; shmem-info lists them",
             name);
}

bool config_read(bool warn) {
  config = (config_t){.heap_size = CONFIG_AUTOMATIC};
  for (char **entry = environ; warn && entry && *entry; entry++) warn_if_meant_as_setting(*entry);

  EACH_VARIABLE(variable) {
    const char *name = name_in_use(variable);
    const char *text = name ? getenv(name) : variable->fallback;
    const char *problem = text ? store(variable, name, text, warn) : NULL;
    if (variable->field == &config.heap_memory) config.names_heap_memory = name != NULL;
    if (problem) {
      char values[192];
      describe_values(variable, values, sizeof values);
      return fail_because(false, "%s='%.80s' %s; it takes %s", name, text, problem, values);
    }
  }
  config.stats |= config.stats_file[0] != '\0';
  return true;
}

bool config_wants_mpi_threads(void) {
  const char *raw = getenv("ROCSHMEM_MPI_THREADS");
  char text[8];
  bool on = true;
  if (raw && parse_trim(raw, text, sizeof text)) parse_switch(text, &on);
  return on;
}

void config_print(FILE *out) {
  EACH_VARIABLE(variable) {
    const char *name = name_in_use(variable);
    char values[192];
    fputs(variable->names[0], out);
    for (int i = 1; i < MOST_NAMES && variable->names[i]; i++)
      fprintf(out, ", %s", variable->names[i]);
    if (name)
      fprintf(out, " = %s\n", getenv(name));
    else if (variable->fallback)
      fprintf(out, " = %s (default)\n", variable->fallback);
    else
      fputs(" (not set)\n", out);

    fprintf(out, "    %s\n", variable->help);
    describe_values(variable, values, sizeof values);
    if (values[0] && variable->kind != TEXT) fprintf(out, "    takes %s\n", values);
  }
}
