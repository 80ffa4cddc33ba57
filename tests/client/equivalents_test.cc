// Runs the tables of Thrust and CUB equivalents in docs/operations.md, which equivalents.cmake
// turns into C++.
#include <set>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"
#include "tests/client/fixture.h"

namespace warpmill {
namespace {

struct Row {
  std::string_view source;  // A header or a class; empty if that of the row before.
  std::string_view text;
  Array call;
  std::vector<double> answer;
};

std::vector<Row> Rows() {
#include "equivalents.inc"
}

using Equivalents = WithDaemon;

TEST_F(Equivalents, EachCallGivesItsAnswer) {
  for (const Row& row : Rows()) {
    EXPECT_THAT(client_->Compute<double>(Cast(row.call, Type::kFloat64)),
                IsOkAndHolds(testing::ElementsAreArray(row.answer)))
        << row.text;
  }
}

TEST(EquivalentsTables, NameEveryHeaderAndClass) {
  std::set<std::string_view> sources;
  for (const Row& row : Rows()) sources.insert(row.source);
  constexpr std::string_view kWanted =
      "adjacent_difference binary_search copy count equal extrema fill find gather generate "
      "inner_product logical merge mismatch partition random reduce remove replace reverse scan "
      "scatter sequence set_operations shuffle sort tabulate transform transform_reduce "
      "transform_scan unique "
      "DeviceAdjacentDifference DeviceCopy DeviceFor DeviceHistogram DeviceMemcpy DeviceMerge "
      "DeviceMergeSort DevicePartition DeviceRadixSort DeviceReduce DeviceRunLengthEncode "
      "DeviceScan DeviceSegmentedRadixSort DeviceSegmentedReduce DeviceSegmentedSort DeviceSelect "
      "DeviceTopK DeviceTransform";
  for (const std::string_view name : absl::StrSplit(kWanted, ' ')) {
    EXPECT_TRUE(sources.contains(name)) << name;
  }
}

}  // namespace
}  // namespace warpmill
