# Turns the table that table.awk prints into an SVG chart: how many times faster SlabSHMEM is than
# the library that it is compared with, on a logarithmic scale.
BEGIN {
  FS = " \\| "
  split("Open MPI,Gallatin,built-in,NVSHMEM,MemcpyAsync", rivals, ",")
  LEFT = 240; DECADE = 90; ROW = 20; TOP = 44
}

function x_of(ratio) { return LEFT + DECADE * (log(ratio) / log(10) + 0.3) }

{
  split("", values)
  for (i = 2; i <= NF; i++) {
    count = split($i, words, " ")
    values[substr($i, 1, length($i) - length(words[count]) - 1)] = words[count]
  }
  unit = substr($1, 46)
  gsub(/ /, "", unit)
  for (r = 1; r in rivals && !(rivals[r] in values); r++) continue
  if (!("SlabSHMEM" in values) || !(r in rivals) || unit == "%" || $1 ~ /^free |2 PEs/) next
  name = substr($1, 1, 44)
  sub(/ +$/, "", name)
  ratio = unit ~ /\/s/ ? values["SlabSHMEM"] / values[rivals[r]] : values[rivals[r]] / values["SlabSHMEM"]
  y = TOP + ROW * rows++
  body = body sprintf("<text x='%d' y='%d' text-anchor='end'>%s</text>", LEFT - 8, y + 11, name)
  body = body sprintf("<rect x='%d' y='%d' width='%d' height='13' fill='#2563c9'/>", ratio < 1 ? x_of(ratio) : x_of(1), y, \
                      (ratio < 1 ? -1 : 1) * (x_of(ratio) - x_of(1)) + 1)
  body = body sprintf("<text x='%d' y='%d'>%." (ratio < 10) "f× %s</text>\n", x_of(ratio < 1 ? 1 : ratio) + 6, y + 11, ratio, rivals[r])
}

END {
  height = TOP + ROW * rows + 8
  printf "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 860 %d' font-family='sans-serif' font-size='12' fill='#1c2330'>\n", height
  print "<title>How many times faster SlabSHMEM is</title><rect width='100%' height='100%' fill='#fff'/>"
  printf "<text x='%d' y='16' font-weight='bold'>Times faster than the named library</text>\n", x_of(1)
  for (tick = 1; tick <= 100000; tick *= 10)
    printf "<path d='M%d %dV%d' stroke='#d5dbe4'/><text x='%d' y='%d' text-anchor='middle'>%d×</text>\n", x_of(tick), TOP - 6, height, x_of(tick), TOP - 10, tick
  print body "</svg>"
}
