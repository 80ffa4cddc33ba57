// Both sides of the row service/upload/tls: four connections on the loopback interface, with TLS.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/bench/stopwatch.h"
#include "tests/support/site.h"

namespace warpmill::bench {

class UploadTrial {
 public:
  // `bytes` is a multiple of four chunks.
  explicit UploadTrial(size_t bytes);

  // From ordinary memory to a new resident array, in a private daemon. Checks the last array.
  absl::StatusOr<double> TimeOurs(std::string_view devices, const Stopwatch& stopwatch) const;

  // Bare stubs send messages that were made beforehand to a server in this process, which drops
  // them.
  absl::StatusOr<double> TimePeer(const Stopwatch& stopwatch) const;

 private:
  const Site site_;
  std::vector<uint64_t> words_;
};

}  // namespace warpmill::bench
