// The wide sweep: rows that nobody tuned to.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace warpmill::bench {

// The names of some 400 rows, which depend on `seed` alone. Whatever the seed, each family meets
// each of its types and variants, at sizes that spread evenly over its orders of magnitude.
std::vector<std::string> SweepRows(uint64_t seed);

}  // namespace warpmill::bench
