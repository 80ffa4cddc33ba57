#include "tests/bench/results.h"

#include <cerrno>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace warpmill::bench {

absl::StatusOr<Results> Results::Open(const std::string& csv_path, bool with_policy) {
  Results results(with_policy);
  if (!csv_path.empty()) {
    results.csv_.open(csv_path);
    if (!results.csv_) return absl::ErrnoToStatus(errno, absl::StrCat("--csv=", csv_path));
    results.csv_ << "name,ours_ms,peer_ms" << (with_policy ? ",policy\n" : "\n");
  }
  std::cout << absl::StrFormat("%-36s %10s %10s %8s\n", "row", "ours, ms", "peer, ms", "ratio");
  return results;
}

void Results::Add(std::string_view name, std::string_view policy,
                  const absl::StatusOr<double>& ours_ms, std::optional<double> peer_ms) {
  const std::string suffix = policy.empty() ? "" : absl::StrCat("  ", policy);
  if (!ours_ms.ok()) {
    ++failures_;
    std::cout << absl::StrFormat("%-36s FAILED: %s%s\n", name, ours_ms.status().message(), suffix)
              << std::flush;
    return;
  }

  const std::string peer = peer_ms ? absl::StrFormat("%.4f", *peer_ms) : "";
  const std::string ratio = peer_ms ? absl::StrFormat("%.2fx", *peer_ms / *ours_ms) : "";
  std::cout << absl::StrFormat("%-36s %10.4f %10s %8s%s\n", name, *ours_ms, peer, ratio, suffix)
            << std::flush;
  if (csv_.is_open()) {
    csv_ << absl::StrFormat("%s,%.4f,%s", name, *ours_ms, peer);
    if (with_policy_) csv_ << ",\"" << policy << '"';
    csv_ << '\n' << std::flush;
  }
}

absl::Status Results::status() const {
  if (failures_ > 0) return absl::InternalError(absl::StrCat("failed measurements: ", failures_));
  if (!csv_) return absl::DataLossError("the CSV file could not be written");
  return absl::OkStatus();
}

}  // namespace warpmill::bench
