// The shape of the programs that the planner makes. The conformance suite checks their answers.

#include "server/plan/planner.h"

#include <array>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"
#include "tests/support/status.h"

namespace warpmill::plan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Region 1 and resident array 2, each of 1,000 INT32s.
class OneOfEach final : public Catalog {
 public:
  absl::StatusOr<std::span<std::byte>> FindRegion(uint64_t /*handle*/) override { return region_; }
  absl::StatusOr<Resident> FindResident(uint64_t /*handle*/) override {
    return Resident{Type::kInt32, resident_};
  }

 private:
  std::array<std::byte, 4000> region_{};
  std::array<std::byte, 4000> resident_{};
};

constexpr std::string_view kInputs = R"(
  steps { results: 'shared' input { type: INT32 shared { region: 1 size: 2000 } } }
  steps { results: 'x' input { resident: 2 } })";

class PlannerTest : public testing::Test {
 protected:
  absl::StatusOr<Program> Plan(std::string_view steps,
                               std::string_view outputs = "outputs { array: 'y' }",
                               std::string_view owner = {}) {
    CHECK(google::protobuf::TextFormat::ParseFromString(absl::StrCat(kInputs, steps, outputs),
                                                        request_.mutable_plan()));
    return planner_.Plan(request_, catalog_, owner);
  }

 private:
  v1::RunRequest request_;
  OneOfEach catalog_;
  Planner planner_{/*capacity=*/1 << 20};
};

std::vector<std::string_view> Primitives(const Program& program) {
  constexpr std::string_view kNames[] = {"copy",   "map",   "tell",    "reduce", "scan",
                                         "select", "group", "scatter", "sort"};
  std::vector<std::string_view> names;
  for (const Forecast& launch : program.forecasts())
    names.push_back(kNames[launch.operation->primitive.index()]);
  return names;
}

std::string Above(std::string_view array, int bound) {
  return absl::Substitute(
      "call { function: GREATER arguments { array: '$0' } arguments { constant { int: $1 } } }",
      array, bound);
}

TEST_F(PlannerTest, ReadsARegionInPlaceOnlyIfItReadsEachElementOnce) {
  const auto primitives = [&](std::string_view steps) { return Primitives(*Plan(steps)); };
  EXPECT_THAT(primitives("steps { results: 'y' scan { array: 'shared' operator: SUM } }"),
              ElementsAre("scan"));
  EXPECT_THAT(primitives("steps { results: 'y' sort { keys { array: 'shared' } } }"),
              ElementsAre("copy", "sort"));
  EXPECT_THAT(primitives("steps { results: 'y' gather { array: 'shared' indices: 'x' } }"),
              ElementsAre("copy", "map"));
  EXPECT_THAT(primitives("steps { results: 'y' adjacent_difference { array: 'shared' } }"),
              ElementsAre("copy", "map"));
}

TEST_F(PlannerTest, RunsAPrimitiveThatTwoStepsAskForOnce) {
  ASSERT_OK_AND_ASSIGN(const Program program, Plan(R"(
      steps { results: 'a' sort { keys { array: 'x' } } }
      steps { results: 'b' sort { keys { array: 'x' } } }
      steps { results: 'c' sort { keys { array: 'x' descending: true } } }
      steps { results: 'y' concat { arrays: ['a', 'b', 'c'] } })"));
  EXPECT_THAT(Primitives(program), ElementsAre("sort", "sort", "map"));
}

TEST_F(PlannerTest, SegmentedPrimitivesCheckAPrivateCopyOfTheOffsets) {
  for (const std::string_view step :
       {"sort { keys { array: 'x' }", "reduce { array: 'x' operator: SUM"}) {
    ASSERT_OK_AND_ASSIGN(
        const Program program,
        Plan(absl::Substitute("steps { results: 'y' $0 segments { offsets: 'shared' } } }", step)));
    ASSERT_EQ(program.stage_count(), 1);
    ASSERT_OK_AND_ASSIGN(const std::vector<Launch> launches, program.Bind(0, {}));
    ASSERT_EQ(launches.size(), 2);
    EXPECT_TRUE(Is<Copy>(launches[0].operation->primitive));
    EXPECT_EQ(launches[1].aside.value().buffer, launches[0].outputs[0].buffer);
    EXPECT_TRUE(launches[1].count.has_value());
  }
}

TEST_F(PlannerTest, CopiesTheStartOfAnArrayOnlyIfTheWholeIsAResultToo) {
  constexpr std::string_view kSteps = R"(
      steps { results: 'all' sort { keys { array: 'x' } } }
      steps { results: 'y' slice { array: 'all' stop { constant { int: 3 } } } })";
  ASSERT_OK_AND_ASSIGN(const Program alone, Plan(kSteps));
  EXPECT_THAT(Primitives(alone), ElementsAre("sort"));
  EXPECT_THAT(alone.ResultLengths({}).value(), ElementsAre(3));

  ASSERT_OK_AND_ASSIGN(const Program both,
                       Plan(kSteps, "outputs { array: 'y' } outputs { array: 'all' }"));
  ASSERT_OK_AND_ASSIGN(const std::vector<Launch> launches, both.Bind(0, {}));
  ASSERT_EQ(launches.size(), 2);
  EXPECT_EQ(launches[1].length, 3);
}

TEST_F(PlannerTest, KeepsWhatComesOfUncheckedOffsetsOutOfRegions) {
  for (const std::string_view op : {"MAX", "MEAN"}) {
    ASSERT_OK_AND_ASSIGN(
        const Program program,
        Plan(absl::Substitute("steps { results: 'y' reduce { array: 'x' operator: $0 segments { "
                              "offsets: 'x' } } }",
                              op),
             "outputs { array: 'y' destination { region: 1 offset: 2000 size: 2000 } }"));
    EXPECT_EQ(program.stage_count(), 1);
    EXPECT_FALSE(program.results()[0].direct);
  }
}

TEST_F(PlannerTest, SortsAPrivateCopyInPlaceButNeverAnInput) {
  for (const std::string_view array : {"shared", "x"}) {
    ASSERT_OK_AND_ASSIGN(
        const Program program,
        Plan(absl::Substitute("steps { results: 'y' sort { keys { array: '$0' } } }", array)));
    ASSERT_OK_AND_ASSIGN(const std::vector<Launch> launches, program.Bind(0, {}));
    EXPECT_EQ(launches.back().outputs[0].donor.has_value(), array == "shared");
  }
}

TEST_F(PlannerTest, WritesADestinationDirectlyOnlyIfNoInputLiesThere) {
  for (const int offset : {1996, 2000}) {
    ASSERT_OK_AND_ASSIGN(
        const Program program,
        Plan(
            "steps { results: 'y' scan { array: 'shared' operator: MAX } }",
            absl::Substitute(
                "outputs { array: 'y' destination { region: 1 offset: $0 size: 2000 } }", offset)));
    EXPECT_EQ(program.results()[0].direct, offset == 2000);
  }
}

TEST_F(PlannerTest, ChecksLengthsThatDependOnTheDataBeforeTheirStage) {
  ASSERT_OK_AND_ASSIGN(const Program program, Plan(absl::Substitute(R"(
      steps { results: 'a' select { values: 'x' where { $0 } } }
      steps { results: 'y' map { call { function: ADD arguments { array: 'a' } arguments { array: 'shared' } } } })",
                                                                    Above("x", 0))));
  ASSERT_EQ(program.stage_count(), 2);
  const auto run_keeping = [&](int64_t count) {
    EXPECT_OK(program.Bind(0, {}));
    return program.Bind(1, {&count, 1});
  };
  EXPECT_OK(run_keeping(500));
  EXPECT_THAT(
      run_keeping(7),
      StatusIs(
          absl::StatusCode::kInvalidArgument,
          HasSubstr(
              "plan.steps[3].map.call: lengths differ: one array has 7 elements, another 500")));
}

TEST_F(PlannerTest, ConstantsThatHappenToBeEqualGiveTheSameFormula) {
  const auto formula = [&](int bound) {
    const absl::StatusOr<Program> program =
        Plan(absl::Substitute("steps { results: 'y' map { call { function: WHERE arguments { $0 } "
                              "arguments { array: 'x' } "
                              "arguments { constant { int: 5 } } } } }",
                              Above("x", bound)));
    return program->forecasts()[0].operation->formula;
  };
  EXPECT_EQ(formula(5), formula(6));
}

// Programs that are alive at once have their operations at one address only if they share them.
bool Share(const absl::StatusOr<Program>& a, const absl::StatusOr<Program>& b) {
  return a.value().forecasts()[0].operation == b.value().forecasts()[0].operation;
}

std::string ScanOf(std::string_view input, std::string_view op = "SUM") {
  return absl::Substitute(
      "steps { results: 'in' input { $0 } } steps { results: 'y' scan { array: 'in' operator: $1 } "
      "}",
      input, op);
}

TEST_F(PlannerTest, ReusesABlueprintWhereverTheArraysLie) {
  const auto first = Plan(ScanOf("type: INT32 shared { region: 1 size: 8 }"));
  const auto second =
      Plan(ScanOf("type: INT32 shared { region: 1 offset: 40 size: 8 }"),
           "outputs { array: 'y' destination { region: 1 offset: 2000 size: 16 } }");
  EXPECT_TRUE(Share(first, second));
  EXPECT_EQ(second->inputs().back().bytes.data(), first->inputs().back().bytes.data() + 40);
  EXPECT_FALSE(first->results()[0].direct);
  EXPECT_TRUE(second->results()[0].direct);
}

TEST_F(PlannerTest, ReusesNoBlueprintOfAnotherShapeOrOwner) {
  constexpr std::string_view kTwo = "type: INT32 shared { region: 1 size: 8 }";
  const auto first = Plan(ScanOf(kTwo));
  EXPECT_FALSE(Share(first, Plan(ScanOf(kTwo, "MAX"))));
  EXPECT_FALSE(Share(first, Plan(ScanOf(kTwo), "outputs { array: 'in' }")));
  EXPECT_FALSE(Share(first, Plan(ScanOf(kTwo), "outputs { array: 'y' }", "another")));
  for (const std::string_view input :
       {"type: INT32 shared { region: 1 size: 12 }", "type: UINT32 shared { region: 1 size: 8 }",
        "type: INT32 packed: '12345678'"}) {
    EXPECT_FALSE(Share(first, Plan(ScanOf(input)))) << input;
  }
}

TEST_F(PlannerTest, ForgetsTheBlueprintsThatWereUsedLongestAgo) {
  const auto scan = [&](int length) {
    return Plan(ScanOf(absl::StrCat("type: UINT8 shared { region: 1 size: ", length, " }")));
  };
  const auto idle = scan(1);
  const auto busy = scan(2);
  for (int length = 3; length < 1000; ++length) {
    ASSERT_OK(scan(length));
    ASSERT_TRUE(Share(busy, scan(2)));
  }
  EXPECT_FALSE(Share(idle, scan(1)));
}

TEST_F(PlannerTest, SplitsTheLongestChainIntoFormulasWithinTheirLimits) {
  std::string steps = "steps { results: 's0' map { array: 'x' } }";
  constexpr int kLast = kMaxSteps - 3;
  for (int i = 1; i <= kLast; ++i) {
    absl::SubstituteAndAppend(&steps,
                              "steps { results: 's$0' map { call { function: FLOOR_DIVIDE "
                              "arguments { array: 's$1' } arguments { array: 's$2' } } } }",
                              i, i - 1, i / 2);
  }
  ASSERT_OK_AND_ASSIGN(const Program program,
                       Plan(steps, absl::Substitute("outputs { array: 's$0' }", kLast)));
  ASSERT_OK_AND_ASSIGN(const std::vector<Launch> launches, program.Bind(0, {}));
  for (const Launch& launch : launches) {
    EXPECT_LE(launch.operation->formula.nodes.size(), Formula::kMaxNodes);
    EXPECT_LE(launch.arrays.size(), Formula::kMaxArrays);
    EXPECT_LE(launch.constants.size(), Formula::kMaxConstants);
    EXPECT_LE(launch.signals.size(), Formula::kMaxSignals);
  }
}

}  // namespace
}  // namespace warpmill::plan
