// Times warpmill beside CUB on the first GPU.
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/log/initialize.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "server/backend/cuda/open.h"
#include "tests/bench/client_side.h"
#include "tests/bench/engine_side.h"
#include "tests/bench/results.h"
#include "tests/bench/rows.h"
#include "tests/bench/stopwatch.h"
#include "tests/bench/sweep.h"
#include "tests/bench/trial.h"
#include "tests/bench/upload.h"

ABSL_FLAG(std::string, csv, "", "Also write the results to this file.");
ABSL_FLAG(std::string, kernel_cache, "", "Keep compiled kernels in this directory between runs.");
ABSL_FLAG(
    std::string, policy_overrides, "",
    "Sets of tuning policies, separated by '|'. Each row is timed with each set; an empty set "
    "is the defaults.");
ABSL_FLAG(std::optional<int>, repeats, std::nullopt,
          "Timed runs of each side. By default at least 7, and enough to fill 50 ms; in the sweep, "
          "3 and 5 ms.");
ABSL_FLAG(bool, no_peer, false, "Do not run CUB, and so check no result. For profiling.");
ABSL_FLAG(bool, sweep, false, "List the wide sweep's rows in place of the standard ones.");
ABSL_FLAG(uint64_t, seed, 1, "Chooses the rows of the sweep.");
ABSL_FLAG(bool, quiet, false, "Print only failures and the worst ratios.");
ABSL_FLAG(bool, list, false, "Only print the names of the rows.");

namespace warpmill::bench {
namespace {

// warpmill under one set of policies.
struct Contender {
  std::string policy;
  std::unique_ptr<EngineSide> engine;
};

absl::StatusOr<std::vector<Contender>> OpenContenders() {
  ASSIGN_OR_RETURN(const int gpus, backend::cuda::CountDevices());
  if (gpus == 0) return absl::FailedPreconditionError("this machine has no NVIDIA GPU to measure");
  const std::vector<std::string> policies =
      absl::StrSplit(absl::GetFlag(FLAGS_policy_overrides), '|');
  std::vector<Contender> contenders;
  for (const std::string& policy : policies) {
    ASSIGN_OR_RETURN(auto device,
                     backend::cuda::Open({.cache_directory = absl::GetFlag(FLAGS_kernel_cache),
                                          .warm_up = false,
                                          .policy_overrides = policy}));
    contenders.push_back({policy, std::make_unique<EngineSide>(std::move(device))});
  }
  return contenders;
}

// Compiling takes longer than measuring, so all of it comes first and side by side.
void CompileAll(std::span<const Row> rows, std::span<const Contender> contenders) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < rows.size() * contenders.size(); i = next++) {
      const Row& row = rows[i % rows.size()];
      if (row.route == Row::Route::kUpload) continue;
      // The row will report any failure that matters, under its name.
      contenders[i / rows.size()].engine->Compile(row.task).IgnoreError();
    }
  };
  std::vector<std::jthread> workers(std::thread::hardware_concurrency());
  for (std::jthread& worker : workers) worker = std::jthread(work);
}

absl::StatusOr<ClientSide> StartDaemon(const std::string& policy) {
  return ClientSide::Start({"--devices=cuda:0",
                            "--kernel_cache=" + absl::GetFlag(FLAGS_kernel_cache),
                            "--policy_overrides=" + policy, "--nowarm_up"});
}

absl::StatusOr<double> TimePeer(const Row& row, const Trial& trial, const Stopwatch& stopwatch) {
  if (row.route == Row::Route::kResident) return trial.TimePeer(stopwatch);
  if (row.route == Row::Route::kShared) return trial.TimePeerWithCopies(stopwatch);
  ASSIGN_OR_RETURN(const ClientSide side, StartDaemon(""));
  return side.TimeEmptyCall(row.clients, stopwatch);
}

absl::StatusOr<double> TimeOurs(const Row& row, const Trial& trial, const Stopwatch& stopwatch,
                                const Contender& contender) {
  if (row.route == Row::Route::kResident) return contender.engine->Time(trial, stopwatch);
  ASSIGN_OR_RETURN(const ClientSide side, StartDaemon(contender.policy));
  return side.Time(row.operation, row.clients, trial, stopwatch);
}

// No tuning policy bears on it, so it is timed once.
absl::Status MeasureUpload(const Row& row, const Stopwatch& stopwatch, bool with_peer,
                           Results& results) {
  const UploadTrial trial(row.upload_bytes);
  std::optional<double> peer_ms;
  if (with_peer) {
    ASSIGN_OR_RETURN(peer_ms, trial.TimePeer(stopwatch));
  }
  results.Add(row.name, "", trial.TimeOurs("cuda:0", stopwatch), peer_ms);
  return absl::OkStatus();
}

Stopwatch MakeStopwatch() {
  using std::chrono_literals::operator""ms;
  if (const std::optional<int> repeats = absl::GetFlag(FLAGS_repeats)) return {*repeats, 0ms};
  return absl::GetFlag(FLAGS_sweep) ? Stopwatch(3, 5ms) : Stopwatch(7, 50ms);
}

absl::Status Measure(const Row& row, std::span<const Contender> contenders, Results& results) {
  const Stopwatch stopwatch = MakeStopwatch();
  const bool with_peer = !absl::GetFlag(FLAGS_no_peer);
  if (row.route == Row::Route::kUpload) return MeasureUpload(row, stopwatch, with_peer, results);
  ASSIGN_OR_RETURN(const Trial trial, Trial::Create(row.task, with_peer));
  std::optional<double> peer_ms;
  if (with_peer) {
    ASSIGN_OR_RETURN(peer_ms, TimePeer(row, trial, stopwatch));
  }
  for (const Contender& contender : contenders) {
    results.Add(row.name, contender.policy, TimeOurs(row, trial, stopwatch, contender), peer_ms);
  }
  return absl::OkStatus();
}

absl::Status Run(std::span<const std::string_view> filters) {
  if (absl::GetFlag(FLAGS_repeats).value_or(1) < 1) {
    return absl::InvalidArgumentError("--repeats must be at least 1");
  }
  const bool sweep = absl::GetFlag(FLAGS_sweep);
  const bool quiet = absl::GetFlag(FLAGS_quiet);
  ASSIGN_OR_RETURN(
      const std::vector<Row> rows,
      SelectRows(sweep ? SweepRows(absl::GetFlag(FLAGS_seed)) : StandardRows(), filters));
  if (absl::GetFlag(FLAGS_list)) {
    for (const Row& row : rows) std::cout << row.name << '\n';
    return absl::OkStatus();
  }

  ASSIGN_OR_RETURN(const std::vector<Contender> contenders, OpenContenders());
  std::cout << contenders[0].engine->device_name() << '\n';
  ASSIGN_OR_RETURN(Results results,
                   Results::Open({.csv_path = absl::GetFlag(FLAGS_csv),
                                  .with_policy = !absl::GetFlag(FLAGS_policy_overrides).empty(),
                                  .quiet = quiet}));
  CompileAll(rows, contenders);
  for (const Row& row : rows) {
    const absl::Status status = Measure(row, contenders, results);
    if (!status.ok()) results.Add(row.name, "", status, std::nullopt);
  }
  if (sweep || quiet) results.PrintWorst();
  return results.status();
}

}  // namespace
}  // namespace warpmill::bench

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage(
      "[FILTER...]\n\nA filter is a regular expression on the listed rows' names (see --list), or "
      "the full name of any row, such as sort/i32/sorted/1e7.");
  const std::vector<char*> arguments = absl::ParseCommandLine(argc, argv);
  absl::InitializeLog();
  const std::vector<std::string_view> filters(arguments.begin() + 1, arguments.end());
  const absl::Status status = warpmill::bench::Run(filters);
  if (status.ok()) return 0;
  std::cerr << "warpmill_bench: " << status.message() << '\n';
  return 1;
}
