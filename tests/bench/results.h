// Prints each measurement as it comes: to a table on standard output, and to a CSV file.
#pragma once

#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace warpmill::bench {

class Results {
 public:
  struct Options {
    std::string csv_path;  // If empty, there is no file.
    bool with_policy;      // Adds a column for policy overrides.
    bool quiet;            // Leaves all but failures out of the table.
  };

  static absl::StatusOr<Results> Open(const Options& options);

  // A failure appears in the table alone.
  void Add(std::string_view name, std::string_view policy, const absl::StatusOr<double>& ours_ms,
           std::optional<double> peer_ms);

  // Prints every loss and at least the 25 lowest ratios, the worst first, and then a summary.
  void PrintWorst() const;

  // Fails if any measurement did, or if the file could not be written.
  absl::Status status() const;

 private:
  explicit Results(Options options) : options_(std::move(options)) {}

  Options options_;
  std::multimap<double, std::string> lines_by_ratio_;
  std::ofstream csv_;
  int failures_ = 0;
};

}  // namespace warpmill::bench
