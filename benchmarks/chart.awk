# Turns the lines of medians.awk into an SVG chart: how many times faster SlabSHMEM is than the
# library that it is compared with, on a logarithmic scale. A bar to the left is a loss.
BEGIN {
  FS = "\t"
  split("Open MPI,MPI,mpi4py,Gallatin,built-in,NVSHMEM,MemcpyAsync", rivals, ",")
  LABELS = 300; DECADE = 90; ROW = 20; TOP = 44; WIDTH = 920
  lowest = 0.5
}

function x_of(ratio) { return LABELS + DECADE * log(ratio / lowest) / log(10) }

{
  split("", values)
  for (i = 3; i < NF; i += 2) values[$i] = $(i + 1)
  for (r = 1; r in rivals && !(rivals[r] in values); r++) continue
  if (!("SlabSHMEM" in values) || !(r in rivals) || $2 == "%" || $2 == "cycles" || $1 ~ /^free |2 PEs/) next
  names[++rows] = $1
  beside[rows] = rivals[r]
  is_rate = $2 ~ /\/s/
  ratios[rows] = is_rate ? values["SlabSHMEM"] / values[rivals[r]] : values[rivals[r]] / values["SlabSHMEM"]
  if (ratios[rows] < lowest) lowest = ratios[rows]
}

function draw_row(row, y, ratio, from, to) {
  y = TOP + ROW * (row - 1)
  ratio = ratios[row]
  from = x_of(ratio < 1 ? ratio : 1)
  to = x_of(ratio < 1 ? 1 : ratio)
  printf "<text x='%d' y='%d' text-anchor='end'>%s</text>", LABELS - 8, y + 11, names[row]
  printf "<rect x='%d' y='%d' width='%d' height='13' fill='%s'/>", from, y, to - from + 1, (ratio < 1 ? "#c9562a" : "#2563c9")
  printf "<text x='%d' y='%d'>%." (ratio < 1 ? 2 : ratio < 10) "f× %s</text>\n", to + 6, y + 11, ratio, beside[row]
}

END {
  height = TOP + ROW * rows + 8
  printf "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' font-family='sans-serif' font-size='12' fill='#1c2330'>\n", WIDTH + x_of(0.5) - LABELS, height
  print "<title>How many times faster SlabSHMEM is</title><rect width='100%' height='100%' fill='#fff'/>"
  printf "<text x='%d' y='16' font-weight='bold'>Times faster than the named library</text>\n", x_of(1)
  for (tick = 1; tick <= 100000; tick *= 10)
    printf "<path d='M%d %dV%d' stroke='#d5dbe4'/><text x='%d' y='%d' text-anchor='middle'>%d×</text>\n", x_of(tick), TOP - 6, height, x_of(tick), TOP - 10, tick
  for (row = 1; row <= rows; row++) draw_row(row)
  print "</svg>"
}
