#!/bin/sh
# Usage: man_page.sh TOOL PAGE
# Writes a tool's manual page from its --help: the usage, a sentence on its job, and then any text
# and options.
set -eu
help=$("$1" --help)
version=$("$1" --version)
printf '%s\n' "$help" | sed 's/\\/\\e/g; s/-/\\-/g' | awk -v version="$version" '
  NR == 1 { name = $2; sub(/^Usage: [^ ]+ /, ""); usage = $0; next }
  NR == 2 {
    split(version, words, /[ \n]/)
    summary = tolower(substr($0, 1, 1)) substr($0, 2)
    sub(/\.( .*)?$/, "", summary)
    printf ".TH %s 1 \"\" \"SlabSHMEM %s\"\n.SH NAME\n%s \\- %s\n", toupper(name), words[3], name, summary
    printf ".SH SYNOPSIS\n.B %s\n%s\n.SH DESCRIPTION\n", name, usage
  }
  /^  / { sub(/^ +/, ""); match($0, /  +/); printf ".TP\n\\fB%s\\fR\n", substr($0, 1, RSTART - 1); $0 = substr($0, RSTART + RLENGTH) }
  !NF { after_gap = 1; next }
  { print (after_gap && !RSTART ? ".PP\n" : "") "\\&" $0; after_gap = RSTART = 0 }' >"$2"
