#include "tests/bench/results.h"

#include <cerrno>
#include <cmath>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace warpmill::bench {
namespace {

constexpr int kNameWidth = 52;

void PrintHeading() {
  std::cout << absl::StrFormat("%-*s %10s %10s %8s\n", kNameWidth, "row", "ours, ms", "peer, ms",
                               "ratio");
}

}  // namespace

absl::StatusOr<Results> Results::Open(const Options& options) {
  Results results(options);
  if (!options.csv_path.empty()) {
    results.csv_.open(options.csv_path);
    if (!results.csv_) return absl::ErrnoToStatus(errno, absl::StrCat("--csv=", options.csv_path));
    results.csv_ << "name,ours_ms,peer_ms" << (options.with_policy ? ",policy\n" : "\n");
  }
  if (!options.quiet) PrintHeading();
  return results;
}

void Results::Add(std::string_view name, std::string_view policy,
                  const absl::StatusOr<double>& ours_ms, std::optional<double> peer_ms) {
  const std::string suffix = policy.empty() ? "" : absl::StrCat("  ", policy);
  if (!ours_ms.ok()) {
    ++failures_;
    std::cout << absl::StrFormat("%-*s FAILED: %s%s\n", kNameWidth, name,
                                 ours_ms.status().message(), suffix)
              << std::flush;
    return;
  }

  const std::string peer = peer_ms ? absl::StrFormat("%.4f", *peer_ms) : "";
  const std::string ratio = peer_ms ? absl::StrFormat("%.2fx", *peer_ms / *ours_ms) : "";
  const std::string line =
      absl::StrFormat("%-*s %10.4f %10s %8s%s\n", kNameWidth, name, *ours_ms, peer, ratio, suffix);
  if (!options_.quiet) std::cout << line << std::flush;
  if (peer_ms) lines_by_ratio_.emplace(*peer_ms / *ours_ms, line);
  if (csv_.is_open()) {
    csv_ << absl::StrFormat("%s,%.4f,%s", name, *ours_ms, peer);
    if (options_.with_policy) csv_ << ",\"" << policy << '"';
    csv_ << '\n' << std::flush;
  }
}

void Results::PrintWorst() const {
  constexpr int kLeastShown = 25;
  constexpr double kTolerable = 0.9;
  if (lines_by_ratio_.empty()) return;
  std::cout << "\nThe worst ratios:\n";
  PrintHeading();
  int rows = 0;
  int intolerable = 0;
  double sum_of_logs = 0;
  for (const auto& [ratio, line] : lines_by_ratio_) {
    if (rows++ < kLeastShown || ratio < 1) std::cout << line;
    if (ratio < kTolerable) ++intolerable;
    sum_of_logs += std::log(ratio);
  }
  std::cout << absl::StrFormat("%d of %d rows are below %.1fx; the geometric mean is %.2fx.\n",
                               intolerable, rows, kTolerable, std::exp(sum_of_logs / rows));
}

absl::Status Results::status() const {
  if (failures_ > 0) return absl::InternalError(absl::StrCat("failed measurements: ", failures_));
  if (!csv_) return absl::DataLossError("the CSV file could not be written");
  return absl::OkStatus();
}

}  // namespace warpmill::bench
