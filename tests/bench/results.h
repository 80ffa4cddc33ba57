// Prints each measurement as it comes: to a table on standard output, and to a CSV file.
#pragma once

#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace warpmill::bench {

class Results {
 public:
  // With an empty path there is no file. `with_policy` adds a column for policy overrides.
  static absl::StatusOr<Results> Open(const std::string& csv_path, bool with_policy);

  // A failure appears in the table alone.
  void Add(std::string_view name, std::string_view policy, const absl::StatusOr<double>& ours_ms,
           std::optional<double> peer_ms);

  // Fails if any measurement did, or if the file could not be written.
  absl::Status status() const;

 private:
  explicit Results(bool with_policy) : with_policy_(with_policy) {}

  bool with_policy_;
  std::ofstream csv_;
  int failures_ = 0;
};

}  // namespace warpmill::bench
