#include "tests/bench/rows.h"

#include <cstddef>
#include <iterator>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "re2/re2.h"

namespace warpmill::bench {
namespace {

constexpr std::string_view kStandardRows[] = {
    "sort/u32/uniform/28",
    "sort/f32/normal/28",
    "sort/u64/uniform/28",
    "sort/f64/normal/28",
    "sort/f64/lognormal/28",
    "sort/i64/timestamps/28",
    "sort/i64/zipf/28",
    "sort/u64/clustered/28",
    "sort/u64/below-1e6/28",
    "sort/u64/sorted/28",
    "sort/u8/uniform/28",
    "sort/u16/uniform/28",
    "sort/u32/uniform/4e8",
    "sort/u64/uniform/4e8",
    "sort/u64/uniform/30",
    "sort/u32/uniform/24",
    "sort/u64/uniform/24",
    "sort/u64/uniform/20",
    "sort/u64/uniform/16",
    "sort/u64/uniform/12",
    "sort-pairs/u32+u32/uniform/28",
    "sort-pairs/u64+u32/uniform/28",
    "argsort/f32/normal/28",
    "argsort/i64/zipf/28",
    "top-k/f32/k1000/28",
    "sum/u32/uniform/28",
    "argmax/u8/uniform/28",
    "scan/u32/uniform/28",
    "scan/f32/uniform/28",
    "scan/u64/uniform/28",
    "scan/u8/uniform/28",
    "select/u32/half/28",
    "select/u32/one-percent/28",
    "select/u8/half/28",
    "partition/u32/half/28",
    "run-length-encode/u32/runs-16/28",
    "run-length-encode/u8/runs-16/28",
    "non-trivial-runs/u32/runs-16/28",
    "reduce-by-key/u32+f32/runs-16/28",
    "segmented-sum/u32/length-8/26",
    "segmented-sum/u32/length-64/26",
    "segmented-sum/u32/length-65536/26",
    "segmented-sum/u32/four-segments/26",
    "segmented-sum/u32/zipf-lengths/26",
    "segmented-sort/u32/length-8/26",
    "segmented-sort/u32/length-64/26",
    "segmented-sort/u32/length-1024/26",
    "segmented-sort/u32/length-65536/26",
    "segmented-sort/u32/zipf-lengths/26",
    "histogram/i32/bins-256/28",
    "histogram/i32/bins-4096/28",
    "histogram/i32/bins-65536/28",
    "group-sum/i64+f64/groups-100/28",
    "group-sum/i64+f64/groups-1e7/28",
    "service/sort-shared/i64/26",
    "service/scan-shared/i64/26",
    "service/small-job-latency",
    "service/small-job-rate",
    "service/upload/tls/30",
};

absl::StatusOr<Row> ParseRow(std::string_view name) {
  Row row = {.name = std::string(name), .route = Row::Route::kResident};
  if (int log2 = 0; RE2::FullMatch(name, "service/upload/tls/(2[3-9]|3[0-4])", &log2)) {
    row.route = Row::Route::kUpload;
    row.upload_bytes = size_t{1} << log2;
    return row;
  }
  std::string task = row.name;
  std::string type;
  std::string count;
  if (name == "service/small-job-latency" || name == "service/small-job-rate") {
    row.route = Row::Route::kSmall;
    if (name.ends_with("rate")) row.clients = 16;
    task = "scan/u32/uniform/1024";
  } else if (RE2::FullMatch(name, "service/(sort|scan)-shared/(.*)/(.*)", &task, &type, &count)) {
    row.route = Row::Route::kShared;
    absl::StrAppend(&task, "/", type, "/uniform/", count);
  }
  row.operation = task.substr(0, task.find('/'));
  ASSIGN_OR_RETURN(row.task, ParseTask(task));
  return row;
}

absl::Status AddRows(std::span<const std::string> listed, std::string_view filter,
                     std::vector<Row>& rows) {
  absl::StatusOr<Row> named = ParseRow(filter);
  if (named.ok()) {
    rows.push_back(*std::move(named));
    return absl::OkStatus();
  }

  const size_t before = rows.size();
  const RE2 pattern(filter, RE2::Quiet);
  for (const std::string& name : listed) {
    if (!RE2::PartialMatch(name, pattern)) continue;
    ASSIGN_OR_RETURN(Row row, ParseRow(name));
    rows.push_back(std::move(row));
  }
  if (rows.size() > before) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("'", absl::CEscape(filter), "' ",
                   pattern.ok() ? "matches no listed row" : "is no regular expression",
                   ", and names no other row: ", named.status().message()));
}

}  // namespace

std::vector<std::string> StandardRows() {
  return {std::begin(kStandardRows), std::end(kStandardRows)};
}

absl::StatusOr<std::vector<Row>> SelectRows(std::span<const std::string> listed,
                                            std::span<const std::string_view> filters) {
  std::vector<Row> rows;
  if (filters.empty()) RETURN_IF_ERROR(AddRows(listed, "", rows));
  for (const std::string_view filter : filters) RETURN_IF_ERROR(AddRows(listed, filter, rows));
  return rows;
}

}  // namespace warpmill::bench
