// Measures how one daemon's device is shared: between tenants, between long and short jobs, and
// between copies and kernels.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/functional/function_ref.h"
#include "absl/log/initialize.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "tests/bench/sharing/load.h"
#include "tests/support/site.h"
#include "warpmill/local_daemon.h"

ABSL_FLAG(std::string, devices, "cuda:0", "The daemon's --devices.");
ABSL_FLAG(int, shrink, 0,
          "Halve the sorts' lengths this many times, though to no less than 2^12. 8 suits a CPU.");
ABSL_FLAG(absl::Duration, window, absl::Milliseconds(800),
          "How long a rate is measured, after a quarter as long to settle. Latencies take thrice.");
ABSL_FLAG(int, in_flight, 1,
          "For shares: the jobs that each connection keeps in flight. With 1, a tenant of one "
          "connection has nothing queued during each round trip.");
ABSL_FLAG(std::vector<std::string>, parts,
          std::vector<std::string>({"shares", "latency", "overlap"}),
          "Which measurements to make.");

namespace warpmill::bench {
namespace {

using Jobs = std::span<const Job>;

// Two tenants of weight 1, and one of weight 3.
constexpr char kFirst[] = "first";
constexpr char kSecond[] = "second";
constexpr char kHeavy[] = "heavy";

constexpr double kShareTolerance = 0.05;
constexpr absl::Duration kLatencyGoal = absl::Milliseconds(5);

int Shrunk(int log2) { return std::max(log2 - absl::GetFlag(FLAGS_shrink), 12); }
const char* Verdict(bool met) { return met ? "met" : "MISSED"; }

template <class... Arguments>
void Print(const absl::FormatSpec<Arguments...>& format, const Arguments&... arguments) {
  std::cout << absl::StrFormat(format, arguments...) << std::flush;
}

// The jobs a second of two groups that run side by side.
absl::StatusOr<std::array<double, 2>> Rates(Jobs first, Jobs second = {}, int in_flight = 1) {
  const absl::Duration window = absl::GetFlag(FLAGS_window);
  Load a(first, in_flight), b(second, in_flight);
  absl::SleepFor(window / 4);
  const absl::Time start = absl::Now();
  const int64_t a_before = a.completed(), b_before = b.completed();
  absl::SleepFor(window);
  const double seconds = absl::ToDoubleSeconds(absl::Now() - start);
  const std::array rates = {(a.completed() - a_before) / seconds,
                            (b.completed() - b_before) / seconds};
  RETURN_IF_ERROR(a.Stop());
  RETURN_IF_ERROR(b.Stop());
  return rates;
}

// In ascending order. The pauses keep the job from falling into step with its neighbours.
absl::StatusOr<std::vector<absl::Duration>> Latencies(const Job& job) {
  std::mt19937 random(1);
  std::vector<absl::Duration> times;
  const absl::Time end = absl::Now() + 3 * absl::GetFlag(FLAGS_window);
  do {
    absl::SleepFor(absl::Microseconds(random() % 1000));
    const absl::Time start = absl::Now();
    RETURN_IF_ERROR(job());
    times.push_back(absl::Now() - start);
  } while (absl::Now() < end);
  std::ranges::sort(times);
  return times;
}

class Bench {
 public:
  Bench(const Site& site, const LocalDaemon& daemon) : site_(site), daemon_(daemon) {}

  absl::Status Shares() const {
    Print(
        "\nTwo tenants sort resident INT64 keys without pause. \"Alone\" is the second by itself.\n"
        "%6s %8s %12s %14s %15s %10s %10s %7s\n",
        "keys", "weights", "connections", "first's share", "goal", "jobs/s", "alone", "ratio");
    for (const int log2 : {12, (Shrunk(26) + 14) / 2, Shrunk(26)}) {
      ASSIGN_OR_RETURN(const std::vector<Job> first, Sorters(kFirst, 4, log2));
      {
        ASSIGN_OR_RETURN(const std::vector<Job> second, Sorters(kSecond, 32, log2));
        RETURN_IF_ERROR(Contest(log2, Jobs(first).first(1), Jobs(second).first(8), 1));
        RETURN_IF_ERROR(Contest(log2, first, second, 1));
      }
      ASSIGN_OR_RETURN(const std::vector<Job> heavy, Sorters(kHeavy, 4, log2));
      RETURN_IF_ERROR(Contest(log2, first, heavy, 3));
    }
    return absl::OkStatus();
  }

  absl::Status Latency() const {
    const int log2 = Shrunk(28);
    Print(
        "\nA 4 KiB scan, beside a tenant that sorts 2^%d resident INT64 keys without pause.\n"
        "%12s %8s %8s %9s %9s %9s  p99 under %s\n",
        log2, "connections", "sorts/s", "scans", "p50, ms", "p99, ms", "max, ms",
        absl::FormatDuration(kLatencyGoal));
    ASSIGN_OR_RETURN(const std::vector<Job> scan, Connect(kFirst, 1, SmallScan));
    ASSIGN_OR_RETURN(const std::vector<Job> sorters, Sorters(kSecond, 4, log2));
    for (const size_t connections : {0, 1, 4}) {
      const absl::Time start = absl::Now();
      Load neighbour(Jobs(sorters).first(connections));
      ASSIGN_OR_RETURN(const std::vector<absl::Duration> times, Latencies(scan[0]));
      const double sorts = neighbour.completed() / absl::ToDoubleSeconds(absl::Now() - start);
      RETURN_IF_ERROR(neighbour.Stop());
      const absl::Duration p99 = times[times.size() * 99 / 100];
      Print("%12d %8.1f %8d %9.3f %9.3f %9.3f  %s\n", connections, sorts, times.size(),
            absl::ToDoubleMilliseconds(times[times.size() / 2]), absl::ToDoubleMilliseconds(p99),
            absl::ToDoubleMilliseconds(times.back()), Verdict(p99 < kLatencyGoal));
    }
    return absl::OkStatus();
  }

  absl::Status Overlap() const {
    const int log2 = Shrunk(25);
    Print("\nSorts of 2^%d INT64 keys, from shared memory to shared memory.\n%8s %8s %15s %7s\n",
          log2, "clients", "sorts/s", "GB/s each way", "ratio");
    const int64_t length = int64_t{1} << log2;
    const auto sort = [&](const Client& client) { return SharedSort(client, length); };
    ASSIGN_OR_RETURN(const std::vector<Job> sorters, Connect(kFirst, 3, sort));
    double alone = 0;
    for (const size_t clients : {1, 3}) {
      ASSIGN_OR_RETURN(const auto rates, Rates(Jobs(sorters).first(clients)));
      if (clients == 1) alone = rates[0];
      Print("%8d %8.1f %15.2f %6.2fx\n", clients, rates[0],
            rates[0] * length * sizeof(int64_t) / 1e9, rates[0] / alone);
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<std::vector<Job>> Connect(
      const char* tenant, int connections,
      absl::FunctionRef<absl::StatusOr<Job>(const Client&)> prepare) const {
    const ClientOptions options = Site::WithToken(site_.directory(), tenant, daemon_.address());
    std::vector<Job> jobs(connections);
    for (Job& job : jobs) {
      ASSIGN_OR_RETURN(const Client client, Client::Connect(options));
      ASSIGN_OR_RETURN(job, prepare(client));
    }
    return jobs;
  }

  absl::StatusOr<std::vector<Job>> Sorters(const char* tenant, int connections, int log2) const {
    return Connect(tenant, connections,
                   [&](const Client& client) { return ResidentSort(client, int64_t{1} << log2); });
  }

  // The first tenant's weight is 1.
  static absl::Status Contest(int log2, Jobs first, Jobs second, int second_weight) {
    const int in_flight = absl::GetFlag(FLAGS_in_flight);
    ASSIGN_OR_RETURN(const auto alone, Rates(second, {}, in_flight));
    ASSIGN_OR_RETURN(const auto rates, Rates(first, second, in_flight));
    const double total = rates[0] + rates[1];
    const double share = rates[0] / total;
    const double fair = 1.0 / (1 + second_weight);
    Print("  2^%d %6d:%d %9d:%-2d %13.1f%% %4.0f-%2.0f%% %6s %10.0f %10.0f %6.2fx\n", log2, 1,
          second_weight, first.size(), second.size(), 100 * share, 100 * (fair - kShareTolerance),
          100 * (fair + kShareTolerance), Verdict(std::abs(share - fair) <= kShareTolerance), total,
          alone[0], total / alone[0]);
    return absl::OkStatus();
  }

  const Site& site_;
  const LocalDaemon& daemon_;
};

absl::Status Run(std::span<char* const> daemon_flags) {
  if (absl::GetFlag(FLAGS_shrink) < 0 || absl::GetFlag(FLAGS_in_flight) < 1 ||
      absl::GetFlag(FLAGS_window) <= absl::ZeroDuration()) {
    return absl::InvalidArgumentError(
        "--shrink must not be negative, and --in_flight and --window must be above 0");
  }
  std::vector<absl::Status (Bench::*)() const> parts;
  for (const std::string& part : absl::GetFlag(FLAGS_parts)) {
    if (part == "shares") parts.push_back(&Bench::Shares);
    else if (part == "latency") parts.push_back(&Bench::Latency);
    else if (part == "overlap") parts.push_back(&Bench::Overlap);
    else
      return absl::InvalidArgumentError("--parts takes shares, latency and overlap, not " + part);
  }

  const Site site({{kFirst}, {kSecond}, {kHeavy, "weight: 3"}});
  LocalDaemonOptions options{.flags = site.Flags(absl::GetFlag(FLAGS_devices))};
  options.flags.emplace_back("--nowarm_up");
  options.flags.insert(options.flags.end(), daemon_flags.begin(), daemon_flags.end());
  ASSIGN_OR_RETURN(LocalDaemon daemon, LocalDaemon::Start(options));
  {
    ASSIGN_OR_RETURN(const Client client, daemon.Connect());
    ASSIGN_OR_RETURN(const DaemonState state, client.Describe());
    for (const DaemonState::Device& device : state.devices) Print("%s\n", device.name);
  }
  const Bench bench(site, daemon);
  absl::Status status;
  for (const auto part : parts) status.Update((bench.*part)());
  status.Update(daemon.Stop());
  return status;
}

}  // namespace
}  // namespace warpmill::bench

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("[FLAG...] [-- DAEMON_FLAG...]");
  const std::vector<char*> arguments = absl::ParseCommandLine(argc, argv);
  absl::InitializeLog();
  const absl::Status status = warpmill::bench::Run(std::span(arguments).subspan(1));
  if (status.ok()) return 0;
  std::cerr << "warpmill_sharing_bench: " << status.message() << '\n';
  return 1;
}
