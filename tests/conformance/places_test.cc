// Where inputs and results lie changes no answer.
#include <string>
#include <utility>
#include <vector>

#include "tests/conformance/data.h"
#include "tests/conformance/lengths.h"
#include "tests/conformance/trial.h"
#include "tests/support/status.h"

namespace warpmill::conformance {
namespace {

using enum ref::Operator;

class PlacesOf : public TypeTest {
 protected:
  static void RunEveryPrimitive(size_t length, const std::vector<Layout>& layouts) {
    const ref::Array data = Telling(type(), length, {kSum});
    const ref::Array mask = Mask(length, 0.5);
    const SortTrials sorts(data, false);
    for (const Layout& layout : layouts) {
      sorts.Keys(layout);
      sorts.Values({data}, layout);
      Trial trial(layout);
      trial.Reduce(data, {{kSum}});
      trial.Run();
      trial.Scan(data, {kSum});
      trial.Scan(data, {.op = kMax, .reverse = true});
      trial.Run();
      trial.Select({data}, mask);
      trial.Run();
      trial.Expect("the input itself", trial.Input(data), data);
      trial.Run();
    }
  }
};
WARPMILL_FOR_TYPES(PlacesOf, kOneOfEachWidth);

TEST_P(PlacesOf, FromEachToEach) {
  std::vector<Layout> layouts;
  for (const Home input : {Home::kInline, Home::kShared, Home::kResident}) {
    for (const Home output : {Home::kOrdinary, Home::kInline, Home::kShared, Home::kResident}) {
      layouts.push_back({input, output});
    }
  }
  for (const size_t length : {0, 1000, 40'001}) RunEveryPrimitive(length, layouts);
}

TEST_P(PlacesOf, AtEveryMisalignment) {
  const size_t per_vector = 16 / type().width;
  for (const size_t length : {5, 40'001}) {
    std::vector<Layout> layouts;
    for (size_t offset = 1; offset < per_vector; offset += length > 5 && offset > 2 ? 3 : 1) {
      layouts.push_back({.input_offset = offset, .spare = length});
      layouts.push_back({.output_offset = offset, .spare = length});
      layouts.push_back({.input_offset = offset, .output_offset = per_vector - offset});
    }
    RunEveryPrimitive(length, layouts);
  }
}

TEST_P(PlacesOf, OutputsOverInputsActAsIfThoseWereCopied) {
  constexpr size_t kRoom = 50'000;  // On each side of the input, in elements.
  const size_t width = type().width;
  const ref::Array data = Telling(type(), kManyTiles, {kSum});
  ASSERT_OK_AND_ASSIGN(const AnyBuffer memory,
                       TheClient().Allocate(ToClient(type()), kManyTiles + 2 * kRoom));
  const auto at = [&](size_t start) {
    return AnyBuffer(memory.type(), memory.bytes().subspan(start * width, kManyTiles * width));
  };
  Store(data, at(kRoom).bytes());
  const Array input(at(kRoom));
  const Array selected = Select(input, input > 1);
  const std::pair<Array, ref::Answer> operations[] = {
      {input, data},
      {Sort(input), ref::BreakTies(ref::Take(data, ref::ArgSort(data, false)), false)},
      {Reverse(input), Predict({Reverse(input)}).outputs[0]},
      {AdjacentDifference(input), Predict({AdjacentDifference(input)}).outputs[0]},
      {Max(input), ref::Reduce(data, {kMax})[0]},
      {CumulativeSum(input, {.type = memory.type()}), ref::Scan(data, {kSum, type()})},
      {Scan(input, Operator::kMax, {.reverse = true}),
       ref::Scan(data, {.op = kMax, .reverse = true})},
      {selected, Predict({selected}).outputs[0]}};
  for (const auto& operation : operations) {
    for (const size_t start : {size_t{0}, kRoom - 1, kRoom, kRoom + 1, 2 * kRoom}) {
      Store(data, at(kRoom).bytes());
      ASSERT_OK_AND_ASSIGN(const AnyBuffer result,
                           TheClient().Compute(Into(operation.first, at(start))));
      EXPECT_EQ(operation.second.Fault(Load(result)), std::nullopt)
          << "operation " << &operation - operations << " written at " << start;
    }
  }
}

TEST_P(PlacesOf, TwoOutputsMaySwapTheirInputs) {
  const ref::Array data[] = {Mixed(type(), kManyTiles, 1), Mixed(type(), kManyTiles, 2)};
  ASSERT_OK_AND_ASSIGN(const AnyBuffer keys, TheClient().Allocate(ToClient(type()), kManyTiles));
  ASSERT_OK_AND_ASSIGN(const AnyBuffer values, TheClient().Allocate(ToClient(type()), kManyTiles));
  Store(data[0], keys.bytes());
  Store(data[1], values.bytes());
  const Sorted sorted = SortByKey(Array(keys), {Array(values)});
  ASSERT_OK(TheClient().Compute(Into(sorted.keys, values), Into(sorted.values[0], keys)));
  const ref::Array order = ref::ArgSort(data[0], false);
  EXPECT_EQ(ref::Answer(ref::Take(data[0], order)).Fault(Load(values)), std::nullopt);
  EXPECT_EQ(ref::Answer(ref::Take(data[1], order)).Fault(Load(keys)), std::nullopt);
}

TEST_P(PlacesOf, AResidentInputIsNeverChanged) {
  for (const size_t length : {kManyTiles, TooManyToMerge(type().width)}) {
    const ref::Array data = Mixed(type(), length);
    Trial trial({.input = Home::kResident});
    const Array input = trial.Input(data);
    ASSERT_OK(TheClient().Compute(Sort(input)));
    ASSERT_OK(TheClient().Compute(Scan(input, Operator::kMax, {.reverse = true})));
    trial.Expect("the input", input, data);
    trial.Run();
  }
}

}  // namespace
}  // namespace warpmill::conformance
