#include "report/report.h"

#include <errno.h>
#include <pthread.h>

#include "base/array.h"
#include "base/config.h"
#include "base/log.h"
#include "report/page.h"
#include "team/collect_texts.h"

enum { MOST_SECTIONS = 1000, MOST_PES_ON_PAGE = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static section_t *sections;
static size_t count, capacity, left_out;

void report_add(const section_t *section) {
  pthread_mutex_lock(&lock);
  if (count < MOST_SECTIONS && array_reserve(&sections, &capacity, count + 1, sizeof *section))
    sections[count++] = *section;
  else
    left_out++;
  pthread_mutex_unlock(&lock);
}

static void print_section(const section_t *section) {
  char list[1000] = "";
  size_t length = 0;
  log_line("report", "%s: size %s, peak %s, waste %s %s, largest free block %s %s", section->title,
           SIZE_TEXT(section->size), SIZE_TEXT(section->peak), SIZE_TEXT(section->waste),
           section->waste_is, SIZE_TEXT(section->largest_free), section->largest_free_is);
  for (unsigned k = 0; k < SHMEMI_SIZE_CLASSES && length < sizeof list; k++)
    if (section->requests[k])
      length += (size_t)snprintf(list + length, sizeof list - length, "%s%zu up to %s",
                                 length ? ", " : "", (size_t)section->requests[k],
                                 SIZE_TEXT(shmemi_bit(k)));
  log_line("report", "  sizes asked for: %s", length ? list : "none");
  if (section->huge_pages[0]) log_line("report", "  huge pages: %s", section->huge_pages);
  if (!section->has_history || !section->peak) return;
  length = 0;
  for (int i = 0; i < RIVALS; i++) {
    size_t needs = section->history.rivals[i].needs;
    length +=
        (size_t)snprintf(list + length, sizeof list - length, "%s%s %s", i ? ", " : "",
                         section->history.rivals[i].name, needs ? SIZE_TEXT(needs) : "unknown");
  }
  log_line("report", "  heap size needed: %s", list);
}

static void write_page(int pe, int npes) {
  char *text = NULL;
  size_t length = 0;
  FILE *own = open_memstream(&text, &length);
  for (size_t i = 0; own && i < count; i++) page_section(own, &sections[i], pe);
  if (own) fclose(own);

  int shown = npes < MOST_PES_ON_PAGE ? npes : MOST_PES_ON_PAGE;
  FILE *page = pe == 0 ? fopen(config.stats_file, "we") : NULL;
  int error = pe == 0 && !page ? errno : 0;
  if (page) page_begin(page, program_invocation_short_name, npes, shown);
  collect_texts(shown, text ? text : "", page);
  if (page) page_end(page);
  if (page && (ferror(page) | fclose(page))) error = errno;
  if (error)
    log_line("report", "cannot write ROCSHMEM_STATS_FILE='%.400s': %s", config.stats_file,
             strerror(error));
  free(text);
}

void report_finish(int pe, int npes, bool writes_page) {
  for (size_t i = 0; i < count; i++) print_section(&sections[i]);
  if (left_out) log_line("report", "%zu more heaps, slabs and queues are left out", left_out);
  if (writes_page) write_page(pe, npes);
  free(sections);
  sections = NULL;
  count = capacity = left_out = 0;
}
