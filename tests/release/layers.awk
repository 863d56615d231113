# Reads source files, and reports every #include of the project's own that points to a higher layer.
# `layers` lists the layers from the lowest, each as path prefixes that commas join.
BEGIN {
  for (layer = split(layers, names); layer > 0; layer--)
    for (i = split(names[layer], prefixes, ","); i > 0; i--) layer_of_prefix[prefixes[i]] = layer
}

# The longest prefix decides, and a folder's does not stand for the folders in it.
function layer_of(path) {
  while (path !~ /(^|\/)$/ && !(path in layer_of_prefix)) path = substr(path, 1, length(path) - 1)
  return path in layer_of_prefix ? layer_of_prefix[path] : 0
}

# The library names headers from its root, and the public headers name them from their own folder.
function resolve(header, path) {
  if (!is_relative) return header
  path = FILENAME
  sub(/[^\/]*$/, header, path)
  while (sub(/[^\/.]+\/\.\.\//, "", path)) continue
  return path
}

function report(problem) {
  print FILENAME ":" FNR ": " problem
  has_failed = 1
}

FNR == 1 && !layer_of(FILENAME) { report("this file is in no layer") }

/^#include "/ {
  split($0, quoted, "\"")
  if (layer_of(resolve(quoted[2])) > layer_of(FILENAME)) report(quoted[2] " is in a higher layer")
}

END { exit has_failed }
