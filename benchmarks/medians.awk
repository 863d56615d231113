# Reads the benchmarks' lines, and keeps the median of each figure that was measured more than once.
# It prints a line for each measurement, with tabs between: what, unit, who, value, who, value...
BEGIN { FS = OFS = "\t" }

$1 == "figure" {
  row = $2 OFS $3
  if (!(row in columns)) rows[++row_count] = row
  if (!((row, $4) in counts)) who[row, ++columns[row]] = $4
  # An insertion sort.
  n = ++counts[row, $4]
  for (; n > 1 && values[row, $4, n - 1] > $5 + 0; n--) values[row, $4, n] = values[row, $4, n - 1]
  values[row, $4, n] = $5 + 0
}

END {
  for (r = 1; r <= row_count; r++) {
    line = row = rows[r]
    for (c = 1; c <= columns[row]; c++) {
      name = who[row, c]
      line = line OFS name OFS values[row, name, int(counts[row, name] / 2) + 1]
    }
    print line
  }
}
