// Times warpmill beside CUB on the first GPU.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <string_view>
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
#include "tests/bench/side_by_side.h"
#include "tests/bench/stopwatch.h"
#include "tests/bench/sweep.h"
#include "tests/bench/trial.h"
#include "tests/bench/tuner/tuner.h"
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
ABSL_FLAG(std::string, tune, "",
          "Look for this primitive's best policy on the rows, as in --tune=scan.");
ABSL_FLAG(int, rounds, 3, "How many steps the tuner may take from the present policy.");
ABSL_FLAG(bool, quiet, false, "Print only failures, and the worst ratios or the best policies.");
ABSL_FLAG(bool, list, false, "Only print the names of the rows.");

namespace warpmill::bench {
namespace {

// warpmill under one set of policies.
struct Contender {
  std::string policy;
  std::unique_ptr<EngineSide> engine;
};

backend::cuda::Options DeviceOptions(const std::string& policy) {
  return {.cache_directory = absl::GetFlag(FLAGS_kernel_cache),
          .compile_helper =
              std::filesystem::read_symlink("/proc/self/exe").replace_filename("warpmilld"),
          .warm_up = false,
          .policy_overrides = policy};
}

absl::StatusOr<std::vector<Contender>> OpenContenders() {
  const std::vector<std::string> policies =
      absl::StrSplit(absl::GetFlag(FLAGS_policy_overrides), '|');
  std::vector<Contender> contenders;
  for (const std::string& policy : policies) {
    ASSIGN_OR_RETURN(auto engine, EngineSide::Open(DeviceOptions(policy)));
    contenders.push_back({policy, std::move(engine)});
  }
  return contenders;
}

// Compiling takes longer than measuring, so all of it comes first and side by side.
void CompileAll(std::span<const Row> rows, std::span<const Contender> contenders) {
  // Neighbours often wait for the same kernels, so threads that start together take distant rows.
  std::vector<const Task*> tasks;
  for (const Row& row : rows) {
    if (row.route != Row::Route::kUpload) tasks.push_back(&row.task);
  }
  std::ranges::shuffle(tasks, std::mt19937());
  SideBySide(tasks.size() * contenders.size(), [&](size_t i) {
    // The row will report any failure that matters, under its name.
    contenders[i / tasks.size()].engine->Compile(*tasks[i % tasks.size()]).IgnoreError();
  });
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

absl::Status MeasureAll(std::span<const Row> rows) {
  const bool quiet = absl::GetFlag(FLAGS_quiet);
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
  if (quiet || absl::GetFlag(FLAGS_sweep)) results.PrintWorst();
  return results.status();
}

absl::Status Run(std::span<const std::string_view> filters) {
  if (absl::GetFlag(FLAGS_repeats).value_or(1) < 1 || absl::GetFlag(FLAGS_rounds) < 1) {
    return absl::InvalidArgumentError("--repeats and --rounds must be at least 1");
  }
  const std::vector<std::string> listed =
      absl::GetFlag(FLAGS_sweep) ? SweepRows(absl::GetFlag(FLAGS_seed)) : StandardRows();
  ASSIGN_OR_RETURN(const std::vector<Row> rows, SelectRows(listed, filters));
  if (absl::GetFlag(FLAGS_list)) {
    for (const Row& row : rows) std::cout << row.name << '\n';
    return absl::OkStatus();
  }

  const std::string primitive = absl::GetFlag(FLAGS_tune);
  if (!primitive.empty() && filters.empty()) {
    return absl::InvalidArgumentError("--tune needs the rows to tune for, such as ^scan/u32");
  }
  ASSIGN_OR_RETURN(const int gpus, backend::cuda::CountDevices());
  if (gpus == 0) return absl::FailedPreconditionError("this machine has no NVIDIA GPU to measure");
  if (primitive.empty()) return MeasureAll(rows);
  return Tune(rows, MakeStopwatch(),
              {.primitive = primitive,
               .rounds = absl::GetFlag(FLAGS_rounds),
               .quiet = absl::GetFlag(FLAGS_quiet),
               .device = DeviceOptions(absl::GetFlag(FLAGS_policy_overrides))});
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
