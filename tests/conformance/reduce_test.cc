// Reductions of every type.
#include <vector>

#include "tests/conformance/data.h"
#include "tests/conformance/lengths.h"
#include "tests/conformance/trial.h"

namespace warpmill::conformance {
namespace {

using enum ref::Operator;

constexpr ref::Operator kOperators[] = {kSum, kProduct, kMin, kMax, kArgMin, kArgMax, kAny, kAll};

// Every operator, in one job, each on elements that suit it.
void ReduceAllWays(const ref::Type& type, size_t length, ref::Fold fold, double nan_share,
                   size_t turn) {
  Trial trial(Layout::ForTurn(turn));
  for (const ref::Operator op : kOperators) {
    fold.op = op;
    const ref::Array data = Telling(type, length, fold);
    trial.Reduce(nan_share > 0 ? WithNans(data, nan_share) : data, {fold});
  }
  trial.Run();
}

class ReduceOf : public TypeTest {};
WARPMILL_FOR_TYPES(ReduceOf, ref::kTypes);

TEST_P(ReduceOf, EveryOperator) {
  for (const size_t length : kFewLengths) ReduceAllWays(type(), length, {}, 0, turn() + length);
}

TEST_P(ReduceOf, SumAndArgMaxAtEveryBoundary) {
  size_t turn = ReduceOf::turn();
  for (const size_t length : BoundaryLengths(Primitive::kReduce, {type().width})) {
    for (const ref::Operator op : {kSum, kArgMax}) {
      Trial trial(Layout::ForTurn(++turn));
      trial.Reduce(Telling(type(), length, {op}), {{op}});
      trial.Run();
    }
  }
}

TEST_P(ReduceOf, SpecialValuesAndTies) {
  const auto zero = [](Draw& d) { return d.Value(d.Sign() * 0); };
  const auto lowest = [](Draw& d) { return d.Value(ref::Lowest(d.type)); };
  const auto highest = [](Draw& d) { return d.Value(ref::Highest(d.type)); };
  for (const size_t length : kFewLengths) {
    for (const ref::Array& data :
         {Mixed(type(), length), Generate(type(), length, zero), Generate(type(), length, lowest),
          Generate(type(), length, highest)}) {
      Trial trial(Layout::ForTurn(turn() + length));
      trial.Reduce(data, {{kMin}, {kMax}, {kArgMin}, {kArgMax}, {kAny}, {kAll}});
      trial.Run();
    }
  }
}

TEST_P(ReduceOf, FromAnInitialValue) {
  // It beats all elements, ties with some, or loses.
  for (const ref::Real initial : {ref::Lowest(type()), ref::Real(1), ref::Highest(type())}) {
    for (const size_t length : kFewLengths) {
      ReduceAllWays(type(), length, {.initial = initial}, 0, turn() + length);
    }
  }
}

TEST_P(ReduceOf, IntoANamedType) {
  for (const ref::Type& target : NamedTypesFor(type(), turn())) {
    for (const size_t length : kFewLengths) {
      Trial trial(Layout::ForTurn(turn() + length));
      for (const ref::Fold& fold : {ref::Fold{kSum, target}, ref::Fold{kProduct, target}}) {
        trial.Reduce(Telling(type(), length, fold), {fold});
      }
      trial.Run();
    }
  }
}

class ReduceOfFloat : public TypeTest {};
WARPMILL_FOR_TYPES(ReduceOfFloat, ref::kFloatTypes);

TEST_P(ReduceOfFloat, NansPropagateOrAreSkipped) {
  for (const size_t length : kFewLengths) {
    for (const double share : {1e-4, 0.5, 1.0}) {
      ReduceAllWays(type(), length, {}, share, length);
      ReduceAllWays(type(), length, {.skip_nan = true}, share, length + 1);
      ReduceAllWays(type(), length, {.initial = 2, .skip_nan = true}, share, length + 2);
    }
  }
}

TEST_P(ReduceOfFloat, SumsAccumulateInFloat64) {
  // In any narrower type, the small elements would vanish beside the first, which the last cancels.
  const ref::Real large = type() == ref::kFloat16 ? 0x1p15 : 0x1p30;
  ref::Array data = Generate(type(), 50'002, [](Draw& d) { return d.Value(0x1p-10); });
  data.bits.front() = ref::Encode(type(), large);
  data.bits.back() = ref::Encode(type(), -large);
  Trial trial({});
  trial.Expect("sum", Sum(trial.Input(data)), ref::Array::Of(type(), {50'000 * 0x1p-10}));
  trial.Run();
}

}  // namespace
}  // namespace warpmill::conformance
