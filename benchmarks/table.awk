# Turns the benchmarks' lines into a table, or with -v format=json into JSON.
# Of repeated figures it takes the median.
BEGIN { FS = "\t" }

$1 == "figure" {
  row = $2 SUBSEP $3
  if (!(row in columns)) rows[++row_count] = row
  if (!((row, $4) in counts)) who[row, ++columns[row]] = $4
  n = ++counts[row, $4]
  for (; n > 1 && values[row, $4, n - 1] > $5 + 0; n--) values[row, $4, n] = values[row, $4, n - 1]
  values[row, $4, n] = $5 + 0
}

END {
  if (format == "json") print "["
  for (r = 1; r <= row_count; r++) {
    row = rows[r]
    split(row, parts, SUBSEP)
    line = ""
    for (c = 1; c <= columns[row]; c++) {
      name = who[row, c]
      value = values[row, name, int(counts[row, name] / 2) + 1]
      if (format == "json")
        line = line sprintf("%s\"%s\": %g", c > 1 ? ", " : "", name, value)
      else
        line = line sprintf(value >= 100 ? " | %s %.0f" : " | %s %.3g", name, value)
    }
    if (format == "json")
      printf "  {\"what\": \"%s\", \"unit\": \"%s\", \"values\": {%s}}%s\n", parts[1], parts[2], line, r < row_count ? "," : ""
    else
      printf "%-44s %-9s%s\n", parts[1], parts[2], line
  }
  if (format == "json") print "]"
}
