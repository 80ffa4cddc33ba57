# Checks that includes run one way. Give it files by their paths from the top of the project.

BEGIN {
  # For each directory, what its files may include besides its own headers.
  may["base/"] = ""
  may["kernels/core/"] = ""
  may["kernels/tuning/"] = "kernels/core/"
  may["kernels/warp/"] = may["kernels/tuning/"] " kernels/tuning/"
  may["kernels/block/"] = may["kernels/warp/"] " kernels/warp/"
  may["kernels/device/"] = may["kernels/block/"] " kernels/block/"
  may["server/memory/"] = "base/ kernels/"
  may["server/plan/"] = "base/ kernels/ proto/"
  may["server/backend/"] = may["server/plan/"] " server/plan/ server/memory/"
  may["server/engine/"] = may["server/backend/"] " server/backend/"
  may["server/rpc/"] = may["server/engine/"] " server/engine/ gRPC"
  may["server/"] = may["server/rpc/"] " server/rpc/"
  may["clients/"] = "base/ proto/ gRPC"
  may["clients/examples/kernels/"] = "kernels/"
  may["tests/"] = "base/ kernels/ proto/ server/ clients/ tests/ gRPC"
  may["tests/bench/"] = may["tests/"] " CUB"
  may["tests/reference/"] = "proto/" # It reads plans, but shares no logic with the product.
}

# The longest directory of the table that holds `path`.
function layer_of(path,    directory, longest) {
  for (directory in may) {
    if (index(path, directory) == 1 && length(directory) > length(longest)) longest = directory
  }
  return longest
}

# A header as the table names it, or "" for one that every layer may include.
function home_of(header) {
  if (header ~ /^(cub|thrust)\//) return "CUB"
  if (header ~ /^grpc(pp)?\/|\.grpc\.pb\.h$/) return "gRPC"
  if (header ~ /^warpmill\/v1\//) return "proto/" header
  if (header ~ /^warpmill\//) return "clients/" header
  if (header ~ /^(base|kernels|server|clients|tests)\//) return header
  return ""
}

function allows(layer, home,    prefixes, i) {
  split(layer " " may[layer], prefixes, " ")
  for (i in prefixes) if (index(home, prefixes[i]) == 1) return 1
  return 0
}

function report(message) {
  print FILENAME ":" FNR ": " message
  status = 1
}

/^ *# *include *["<]/ {
  split($0, parts, /["<>]/)
  header = parts[2]
  home = home_of(header)
  layer = layer_of(FILENAME)
  if (header ~ /\.\.\//) {
    report("name " header " by its path from the top of the project")
  } else if (home != "" && layer == "") {
    report("this file is in no layer; add its directory to scripts/check_includes.awk")
  } else if (home != "" && !allows(layer, home)) {
    report(layer " may not include " header "; it may include " layer " " may[layer])
  }
}

END { exit status }
