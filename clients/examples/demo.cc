// warpmill_demo [FILE] starts a private daemon; sorts, sums, scans and filters float64 values in
// shared memory; and checks each answer against the host's. FILE holds the values raw.
#include <algorithm>
#include <cerrno>
#include <cfloat>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "warpmill/client.h"
#include "warpmill/local_daemon.h"

namespace warpmill {
namespace {

constexpr std::string_view kUsage =
    "usage: warpmill_demo [FILE]\n"
    "FILE holds raw little-endian float64 values, as NumPy's tofile() writes them.\n"
    "Without it, the values are generated.\n";

// What a file that starts like this plainly is, if not raw values.
std::string_view OtherFormat(std::string_view start) {
  if (start.starts_with("\x93NUMPY")) return "a .npy file";
  if (start.starts_with("PAR1")) return "a Parquet file";
  if (start.starts_with("ARROW1")) return "an Arrow file";
  if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);  // A byte-order mark.
  size_t plain = 0;
  for (const unsigned char c : start) {
    if (absl::ascii_iscntrl(c) && !absl::ascii_isspace(c)) return "";
    if (absl::ascii_isascii(c)) ++plain;
  }
  return plain >= start.size() - start.size() / 10 ? "text" : "";
}

absl::StatusOr<Buffer<double>> ReadValues(const Client& client, const std::string& path) {
  const auto refuse = [&](const auto&... why) {
    return absl::InvalidArgumentError(absl::StrCat(path, why...));
  };
  std::error_code error;
  const size_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) return refuse(" is not a regular file");
  if (error) return refuse(" cannot be read: ", error.message());
  std::ifstream file(path, std::ios::binary);
  if (!file) return refuse(" cannot be read: ", std::generic_category().message(errno));
  if (size == 0) return refuse(" is empty");

  std::string start(std::min<size_t>(size, 4096), '\0');
  file.read(start.data(), std::ssize(start)).seekg(0);
  if (const std::string_view format = OtherFormat(start); !format.empty()) {
    return refuse(" is ", format,
                  ", not raw float64; in NumPy, write values.astype('<f8').tofile(path)");
  }
  if (size % sizeof(double) != 0) {
    return refuse(" has ", size, " bytes, which is not a whole number of 8-byte float64 values");
  }
  ASSIGN_OR_RETURN(Buffer<double> values, client.Allocate<double>(size / sizeof(double)));
  if (!file.read(reinterpret_cast<char*>(values.data()), std::ssize(values.bytes()))) {
    return refuse(" cannot be read to its end");
  }
  if (std::ranges::all_of(values, [](double value) { return std::isnan(value); })) {
    return refuse(" holds nothing but NaNs, so it has no lowest or highest value");
  }
  return values;
}

absl::StatusOr<Buffer<double>> GenerateValues(const Client& client) {
  ASSIGN_OR_RETURN(Buffer<double> values, client.Allocate<double>(1 << 22));
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal(1000, 25);
  std::ranges::generate(values, [&] { return normal(random); });
  return values;
}

// The host's running sum, NaNs skipped, and how far from it float64 may stray in any order.
class HostSum {
 public:
  void Add(double value) {
    if (std::isnan(value)) return;
    sum_ += value;
    if (std::isfinite(value)) magnitudes_ += std::fabs(value);
    ++count_;
  }

  bool Agrees(double sum) const {
    if (magnitudes_ > DBL_MAX) return true;  // Whether it overflows depends on the order.
    if (std::isnan(sum_)) return std::isnan(sum);
    return sum == sum_ || std::fabs(sum - sum_) <= count_ * DBL_EPSILON * magnitudes_;
  }

 private:
  long double sum_ = 0;
  long double magnitudes_ = 0;
  long double count_ = 0;
};

// Runs a job twice, since the first run compiles kernels and gets fresh memory, and prints a row of
// times once `is_right` has accepted the result.
template <class Check>
absl::StatusOr<Buffer<double>> Show(const Client& client, std::string_view name, const Array& array,
                                    Check is_right) {
  const absl::Time start = absl::Now();
  RETURN_IF_ERROR(client.Compute<double>(array).status());
  const absl::Time warm = absl::Now();
  Report report;
  ASSIGN_OR_RETURN(Buffer<double> result, client.With({.report = &report}).Compute<double>(array));
  const absl::Time end = absl::Now();
  if (!is_right(result)) {
    return absl::InternalError(absl::StrCat("the daemon's ", name, " is wrong"));
  }
  absl::PrintF("%-8s %10.2f %10.2f %10.2f %10.2f\n", name, absl::ToDoubleMilliseconds(warm - start),
               absl::ToDoubleMilliseconds(end - warm), absl::ToDoubleMilliseconds(report.copy),
               absl::ToDoubleMilliseconds(report.compute));
  return result;
}

absl::Status RunJobs(const Client& client, const Buffer<double>& values) {
  std::vector<double> numbers(values.begin(), values.end());
  const size_t nans = std::erase_if(numbers, [](double value) { return std::isnan(value); });
  std::vector<double> ordered = numbers;
  std::ranges::sort(ordered);
  const double median = ordered[(ordered.size() - 1) / 2];
  std::erase_if(numbers, [&](double value) { return value <= median; });

  const auto is_sorted = [&](std::span<const double> result) {
    return result.size() == values.size() &&
           std::ranges::equal(result.first(ordered.size()), ordered) &&
           std::ranges::all_of(result.last(nans), [](double value) { return std::isnan(value); });
  };
  const auto is_sum = [&](const Buffer<double>& result) {
    HostSum sum;
    for (const double value : values) sum.Add(value);
    return sum.Agrees(result.item());
  };
  const auto is_scan = [&](std::span<const double> result) {
    HostSum sum;
    bool right = result.size() == values.size();
    for (size_t i = 0; right && i < result.size(); ++i) {
      sum.Add(values[i]);
      right = sum.Agrees(result[i]);
    }
    return right;
  };
  const auto is_filtered = [&](std::span<const double> result) {
    return std::ranges::equal(result, numbers);
  };

  absl::PrintF("values   %d, of which %d are NaN\n\n", values.size(), nans);
  absl::PrintF("%-8s %10s %10s %10s %10s\n", "ms", "first run", "second", "copying", "computing");
  const Array x(values);
  ASSIGN_OR_RETURN(const auto sorted, Show(client, "sort", Sort(x), is_sorted));
  ASSIGN_OR_RETURN(const auto sum, Show(client, "sum", Sum(x, {.skip_nan = true}), is_sum));
  RETURN_IF_ERROR(Show(client, "scan", CumulativeSum(x, {.skip_nan = true}), is_scan).status());
  ASSIGN_OR_RETURN(const auto above, Show(client, "filter", Select(x, x > median), is_filtered));

  absl::PrintF("\nlowest   %.15g\nhighest  %.15g\nsum      %.14g\n", sorted[0],
               sorted[ordered.size() - 1], sum.item());
  absl::PrintF("%d values are above the median, %.15g\n", above.size(), median);
  absl::PrintF("Every answer agrees with the host's.\n");
  return absl::OkStatus();
}

// `path` may be null.
absl::Status RunDemo(const char* path) {
  ASSIGN_OR_RETURN(const LocalDaemon daemon, LocalDaemon::Start());
  ASSIGN_OR_RETURN(const Client client, daemon.Connect());
  ASSIGN_OR_RETURN(const Buffer<double> values,
                   path != nullptr ? ReadValues(client, path) : GenerateValues(client));
  ASSIGN_OR_RETURN(const DaemonState state, client.Describe());
  absl::PrintF("device   %s\n", state.devices.front().name);
  return RunJobs(client, values);
}

}  // namespace
}  // namespace warpmill

int main(int argc, char** argv) {
  const std::string_view argument = argc > 1 ? argv[1] : "";
  if (argc > 2 || argument.starts_with('-')) {
    const bool asked = argument == "-h" || argument == "--help";
    absl::FPrintF(asked ? stdout : stderr, "%s", warpmill::kUsage);
    return asked ? 0 : 2;
  }
  const absl::Status status = warpmill::RunDemo(argv[1]);
  if (!status.ok()) absl::FPrintF(stderr, "warpmill_demo: %s\n", status.message());
  return status.ok() ? 0 : 1;
}
