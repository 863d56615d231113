# Turns the lines of medians.awk into a table, or with -v format=json into JSON.
BEGIN { FS = "\t" }

format == "json" {
  printf "%s\n  {\"what\": \"%s\", \"unit\": \"%s\", \"values\": {", (NR > 1 ? "," : "["), $1, $2
  for (i = 3; i < NF; i += 2) printf "%s\"%s\": %g", (i > 3 ? ", " : ""), $i, $(i + 1)
  printf "}}"
  next
}

{
  printf "%-52s %-9s", $1, $2
  for (i = 3; i < NF; i += 2) printf ($(i + 1) >= 100 ? " | %s %.0f" : " | %s %.3g"), $i, $(i + 1)
  print ""
}

END { if (format == "json") print (NR ? "\n]" : "[]") }
