#include "report/page.h"

#include <string.h>

#include "base/log.h"

enum { MAP_COLUMNS = 64, CHART_HEIGHT = 1000 };

static const char STYLE[] =
    ":root{color-scheme:light "
    "dark;--ink:#1c2330;--soft:#5a6475;--paper:#f4f6f9;--card:#fff;--empty:#e3e8ef;--used:#2563c9}"
    "@media(prefers-color-scheme:dark){:root{--ink:#e6eaf0;--soft:#9ba5b5;--paper:#12161d;--card:#"
    "1c222c;--empty:#303947;--used:#6aa3ff}}"
    "body{font:15px/1.45 "
    "system-ui,sans-serif;color:var(--ink);background:var(--paper);max-width:62rem;margin:auto;"
    "padding:1rem}"
    "section{background:var(--card);border-radius:8px;padding:1rem 1.25rem;margin:1rem 0}"
    "h1,h2{overflow-wrap:anywhere}h1{font-size:1.5rem}h2{font-size:1.15rem;margin:0}h3{font-size:."
    "95rem;margin:1.1rem 0 .4rem}"
    "dl{display:flex;flex-wrap:wrap;gap:.5rem "
    "2.5rem}dd{margin:0;font-size:1.3rem}dt,p{color:var(--soft)}"
    "dt,section p{font-size:.85rem}section "
    "p{display:flex;justify-content:space-between;gap:1rem;margin:.2rem 0}"
    "svg{display:block;width:100%;height:8rem;fill:var(--used)}.chart{background:var(--empty)}."
    "free{fill:var(--empty)}"
    ".pair{display:grid;grid-template-columns:repeat(auto-fit,minmax(16rem,1fr));gap:0 2rem}"
    "table{width:100%;border-collapse:collapse}th,td{padding:.1rem .6rem .1rem "
    "0;white-space:nowrap;text-align:right;font-weight:400}"
    "th{text-align:left}td:last-child{width:100%}td "
    "div{height:.7rem;min-width:2px;background:var(--used)}";

/* Escapes text that comes from the program. */
static void write_text(FILE *out, const char *text) {
  for (; *text; text++) {
    if (strchr("<>&\"'", *text))
      fprintf(out, "&#%d;", *text);
    else
      fputc(*text, out);
  }
}

void page_begin(FILE *out, const char *program, int npes, int shown) {
  fputs(
      "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport "
      "content='width=device-width'>\n<title>Memory report of ",
      out);
  write_text(out, program);
  fprintf(out, "</title>\n<style>%s</style>\n<h1>Memory report of ", STYLE);
  write_text(out, program);
  fprintf(out,
          "</h1>\n<p>SlabSHMEM %s, %d PE%s. A heap is the same on all its PEs, so the first of "
          "them reports it.",
          SLABSHMEM_VERSION, npes, npes == 1 ? "" : "s");
  if (shown < npes) fprintf(out, " This page covers the first %d PEs.", shown);
  fputs("</p>\n", out);
}

void page_end(FILE *out) { fputs("</html>\n", out); }

static void write_map(FILE *out, const history_t *history) {
  fprintf(out,
          "<h3>Map at the peak</h3><svg role=img aria-label='Map at the peak' viewBox='0 0 %d %d' "
          "preserveAspectRatio=none>",
          MAP_COLUMNS * 10, MAP_CELLS / MAP_COLUMNS * 10);
  for (int cell = 0; cell < MAP_CELLS; cell++) {
    int x = cell % MAP_COLUMNS * 10;
    int y = cell / MAP_COLUMNS * 10;
    int percent = history->map[cell];
    if (percent < 100) fprintf(out, "<rect class=free x=%d y=%d width=9 height=9 />", x, y);
    if (percent)
      fprintf(out, "<rect x=%d y=%d width=9 height=9 opacity=%d%% />", x, y, 20 + percent * 4 / 5);
  }
  fprintf(out,
          "</svg><p><span>Offsets 0 to %s, row by row</span><span>The stronger a cell's colour, "
          "the more of it is in use</span></p>\n",
          SIZE_TEXT(history->extent));
}

static void write_timeline(FILE *out, const history_t *history, size_t peak) {
  int points = (int)((history->calls - 1) / history->calls_per_point) + 1;
  fprintf(out,
          "<h3>Use over time</h3><p>%s</p><svg class=chart role=img aria-label='Use over time' "
          "viewBox='0 0 %d %d' preserveAspectRatio=none><path d='M0 %d",
          SIZE_TEXT(peak), points, CHART_HEIGHT, CHART_HEIGHT);
  for (int i = 0; i < points; i++)
    fprintf(out, "V%dh1", CHART_HEIGHT - (int)(history->timeline[i] * CHART_HEIGHT / peak));
  fprintf(out, "V%dz'/></svg><p><span>First call</span><span>Call %zu</span></p>\n", CHART_HEIGHT,
          (size_t)history->calls);
}

static void write_bar(FILE *out, const char *name, const char *figure, uint64_t value,
                      uint64_t most) {
  fprintf(out, "<tr><th>%s<td>%s<td><div style='width:%d%%'></div>\n", name, figure,
          (int)(value * 100 / most));
}

static void write_sizes(FILE *out, const uint64_t *requests) {
  uint64_t most = 0;
  for (unsigned k = 0; k < SHMEMI_SIZE_CLASSES; k++) most = shmemi_max(most, requests[k]);
  fprintf(out, "<div><h3>Sizes asked for</h3>%s<table>", most ? "" : "<p>None</p>");
  for (unsigned k = 0; most && k < SHMEMI_SIZE_CLASSES; k++) {
    char name[64];
    char figure[32];
    snprintf(name, sizeof name, "up to %s", SIZE_TEXT(shmemi_bit(k)));
    snprintf(figure, sizeof figure, "%zu", (size_t)requests[k]);
    if (requests[k]) write_bar(out, name, figure, requests[k], most);
  }
  fputs("</table></div>", out);
}

static void write_rivals(FILE *out, const history_t *history) {
  uint64_t most = 1;
  for (int i = 0; i < RIVALS; i++) most = shmemi_max(most, history->rivals[i].needs);
  fputs("<div><h3>Heap size that each strategy needs</h3><table>", out);
  for (int i = 0; i < RIVALS; i++) {
    size_t needs = history->rivals[i].needs;
    write_bar(out, history->rivals[i].name, needs ? SIZE_TEXT(needs) : "unknown", needs, most);
  }
  fputs("</table></div>", out);
}

void page_section(FILE *out, const section_t *section, int pe) {
  bool shows_history = section->has_history && section->peak;
  fprintf(out, "<section><h2>PE %d: ", pe);
  write_text(out, section->title);
  fprintf(out,
          "</h2>\n<dl><div><dt>Size<dd>%s</div><div><dt>Peak<dd>%s</div><div><dt>Waste "
          "%s<dd>%s</div><div><dt>Largest free block %s<dd>%s</div>",
          SIZE_TEXT(section->size), SIZE_TEXT(section->peak), section->waste_is,
          SIZE_TEXT(section->waste), section->largest_free_is, SIZE_TEXT(section->largest_free));
  if (section->huge_pages[0]) fprintf(out, "<div><dt>Huge pages<dd>%s</div>", section->huge_pages);
  fputs("</dl>\n", out);
  if (shows_history) write_map(out, &section->history);
  if (shows_history) write_timeline(out, &section->history, section->peak);
  fputs("<div class=pair>", out);
  write_sizes(out, section->requests);
  if (shows_history) write_rivals(out, &section->history);
  fputs("</div></section>\n", out);
}
