# Turns the lines of medians.awk into an SVG chart: how many times faster SlabSHMEM is than the
# strongest peer of each row, on a logarithmic scale. A bar to the left is a loss. A mark shows the
# hardware's limit where a row has one.
BEGIN {
  FS = "\t"
  PEERS = "^(Open MPI|MPI|memcpy|mpi4py|Gloo|Gallatin|DynaSOAr|built-in|NVSHMEM|NCCL|PyTorch .*-shot|Memcpy.*|pinned memory)$"
  LIMITS = "^(local atomic|no allocator|plain stores)$"
  # Open MPI's get is slow for an unknown cause, it does not answer for a sleeping PE at all, and
  # NVSHMEM is run without the NCCL that it would use for these collectives.
  UNFAIR = "^(long_g|get from a PE that has slept|(stream|host): (sum|alltoall))"
  LABELS = 330; DECADE = 190; ROW = 20; TOP = 44; NOTES = 170
  lowest = highest = 1
}

function x_of(ratio) { return LABELS + DECADE * log(ratio / lowest) / log(10) }
function speed(value) { return $2 ~ /\/s/ ? value : 1 / value }

function make_room(ratio) {
  if (ratio < lowest) lowest = ratio
  if (ratio > highest) highest = ratio
}

$2 == "%" || $2 == "cycles" || $1 ~ /2 PEs/ || $1 ~ UNFAIR { next }

{
  ours = best = limit = 0
  for (i = 3; i < NF; i += 2) {
    # A large copy of pinned memory runs at the speed of the link.
    if ($i ~ LIMITS || ($i == "pinned memory" && $2 == "GB/s")) limit = speed($(i + 1))
    else if ($i == "SlabSHMEM") ours = speed($(i + 1))
    else if ($i ~ PEERS && speed($(i + 1)) > best) { best = speed($(i + 1)); peer = $i }
  }
  if (!ours || !best) next
  names[++rows] = $1
  peers[rows] = peer
  make_room(ratios[rows] = ours / best)
  if (limit) make_room(limits[rows] = limit / best)
}

function draw_row(row, y, ratio, from, to) {
  y = TOP + ROW * (row - 1)
  ratio = ratios[row]
  from = x_of(ratio < 1 ? ratio : 1)
  to = x_of(ratio < 1 ? 1 : ratio)
  printf "<text x='%d' y='%d' text-anchor='end'>%s</text>", LABELS - 8, y + 11, names[row]
  printf "<rect x='%d' y='%d' width='%d' height='13' fill='%s'/>", from, y, to - from + 1, (ratio < 1 ? "#c9562a" : "#2563c9")
  if (row in limits) printf "<rect x='%d' y='%d' width='2' height='17'/>", x_of(limits[row]), y - 2
  printf "<text x='%d' y='%d'>%." (ratio < 1 ? 2 : ratio < 10) "f× %s</text>\n", x_of(highest) + 12, y + 11, ratio, peers[row]
}

END {
  height = TOP + ROW * rows + 8
  printf "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' font-family='sans-serif' font-size='12' fill='#1c2330'>\n", x_of(highest) + NOTES, height
  print "<title>How many times faster SlabSHMEM is</title><rect width='100%' height='100%' fill='#fff'/>"
  printf "<text x='%d' y='16' font-weight='bold'>Times faster than the strongest peer. A dark mark is the limit of the hardware.</text>\n", LABELS
  for (tick = 1; tick <= highest; tick *= 10)
    printf "<path d='M%d %dV%d' stroke='#d5dbe4'/><text x='%d' y='%d' text-anchor='middle'>%d×</text>\n", x_of(tick), TOP - 6, height, x_of(tick), TOP - 10, tick
  for (row = 1; row <= rows; row++) draw_row(row)
  print "</svg>"
}
