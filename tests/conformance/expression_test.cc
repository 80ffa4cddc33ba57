// Element-wise functions: their values, and the types that they give.
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/conformance/functions.h"
#include "tests/conformance/lengths.h"
#include "tests/conformance/sweep.h"

namespace warpmill::conformance {
namespace {

// Every special value of one type beside every one of the other, and then `more` pairs.
std::pair<ref::Array, ref::Array> Pairs(const ref::Type& first, const ref::Type& second,
                                        size_t more) {
  std::pair<ref::Array, ref::Array> pairs = {{first}, {second}};
  const ref::Array others = Specials(second);
  for (const uint64_t bits : Specials(first).bits) {
    pairs.first.bits.insert(pairs.first.bits.end(), others.size(), bits);
    ref::Append(others, pairs.second);
  }
  const auto element = [](Draw& d) {
    return d.index % 2 == 0 ? d.Bits() : d.Value(30 * d.Normal());
  };
  ref::Append(Generate(first, more, element, 1), pairs.first);
  ref::Append(Generate(second, more, element, 2), pairs.second);
  return pairs;
}

ref::Array WithoutIntegerZeros(ref::Array array) {
  for (uint64_t& bits : array.bits) bits = bits == 0 && !array.type.is_float() ? 5 : bits;
  return array;
}

// Every value of a narrow type, or else a sample.
ref::Array Many(const ref::Type& type) {
  if (type.width <= 2) return Generate(type, type.mask() + 1, [](Draw& d) { return d.index; });
  return Pairs(type, ref::kBool, 10'000).first;
}

void CheckBinaryFunctions(const ref::Type& first, const ref::Type& second, size_t more) {
  SCOPED_TRACE(absl::StrCat(first.name, " with ", second.name));
  const auto [left, right] = Pairs(first, second, more);
  Trial trial({});
  const Array a = trial.Input(left);
  const Array b = trial.Input(right);
  const Array divisors = trial.Input(WithoutIntegerZeros(right));
  for (const Binary& function : BinaryFunctions()) {
    trial.CheckEither({function.apply(a, function.divides ? divisors : b)}, function.name);
  }
  trial.Run();
}

// The elements of `array` that may be cast to `type`, or those that may not.
ref::Array Castable(ref::Array array, const ref::Type& type, bool castable) {
  std::erase_if(array.bits, [&](uint64_t bits) {
    return ref::CanCast({array.type, {bits}}, type) != castable;
  });
  return array;
}

// The elements of `type` that are nearest to where a cast to `target` overflows or rounds.
ref::Array AroundTheLimitsOf(const ref::Type& target, const ref::Type& type) {
  std::vector<ref::Real> centres = {ref::Lowest(target) - 1, ref::Lowest(target),
                                    ref::Highest(target), ref::Highest(target) + 1};
  if (target.is_float()) {
    const uint64_t infinity = ref::Encode(target, ref::kInfinity);
    const ref::Real largest = ref::Decode(target, infinity - 1);
    centres = {largest + (largest - ref::Decode(target, infinity - 2)) / 2,
               ref::Decode(target, 1) / 2};
    // Halfway between two: rounding twice goes wrong beside these.
    for (const int power : {0, 14, 30, target.width > 2 ? 62 : 52}) {
      for (const int halves : {1, 3}) {
        centres.push_back(
            std::ldexp(1 + std::ldexp(ref::Real(halves), -target.fraction_bits - 1), power));
      }
    }
  }
  ref::Array array{type};
  for (const ref::Real centre : centres) {
    for (const int step : {-1, 0, 1}) {
      array.bits.push_back((ref::Encode(type, centre) + step) & type.mask());
    }
  }
  return array;
}

ref::Array ForCasts(const ref::Type& type) {
  ref::Array array = Pairs(type, ref::kBool, 2000).first;
  for (const ref::Type& target : ref::kTypes) ref::Append(AroundTheLimitsOf(target, type), array);
  return array;
}

class FunctionsOf : public TypeTest {};
WARPMILL_FOR_TYPES(FunctionsOf, ref::kTypes);

TEST_P(FunctionsOf, OneArray) {
  Trial trial({});
  const Array x = trial.Input(Many(type()));
  for (const Unary& function : UnaryFunctions())
    trial.CheckEither({function.apply(x)}, function.name);
  trial.Run();
}

TEST_P(FunctionsOf, TwoArrays) { CheckBinaryFunctions(type(), type(), 5000); }

TEST_P(FunctionsOf, CastsToEveryType) {
  const ref::Array data = ForCasts(type());
  Trial trial({});
  const Array x = trial.Input(data);
  for (const ref::Type& target : ref::kTypes) {
    // A cast that can fail needs an input, and so a kernel, of its own.
    if (ref::CanCast(data, target))
      trial.Check({Cast(x, ToClient(target))}, std::string(target.name));
    if (target.width == type().width && target != ref::kBool && type() != ref::kBool) {
      trial.Check({BitCast(x, ToClient(target))}, absl::StrCat("bits as ", target.name));
    }
  }
  trial.Run();
}

class CastsOf : public TypeTest {};
WARPMILL_FOR_TYPES(CastsOf, ref::kFloatTypes);

TEST_P(CastsOf, FitAnIntegerOrFail) {
  const std::vector<ref::Type> integers(std::begin(ref::kIntegerTypes),
                                        std::end(ref::kIntegerTypes));
  for (const ref::Type& target : Variants(integers, 2, turn())) {
    SCOPED_TRACE(target.name);
    Trial trial({});
    trial.Check({Cast(trial.Input(Castable(ForCasts(type()), target, true)), ToClient(target))});
    trial.Run();
    ref::Array near = AroundTheLimitsOf(target, type());
    ref::Append(ref::Array::Of(type(), {ref::kNan, ref::kInfinity, -ref::kInfinity}), near);
    for (const uint64_t bits : Castable(near, target, false).bits) {
      trial.CheckFailure({Cast(trial.Input({type(), {0, bits, 0}}), ToClient(target))},
                         absl::StrCat(absl::Hex(bits)));
    }
  }
}

TEST(Promotion, OfArraysOfTwoTypes) {
  std::vector<std::pair<ref::Type, ref::Type>> pairs = {
      {ref::kInt64, ref::kUint64}, {ref::kUint8, ref::kInt8}, {ref::kFloat16, ref::kBFloat16}};
  for (const ref::Type& first : ref::kTypes) {
    for (const ref::Type& second : ref::kTypes) {
      if (!OnGpu() && first != second) pairs.emplace_back(first, second);
    }
  }
  for (const auto& [first, second] : pairs) CheckBinaryFunctions(first, second, 50);
}

TEST(Promotion, OfConstantsWithNoType) {
  for (const ref::Type& type : SomeTypes(ref::kTypes, 2)) {
    SCOPED_TRACE(type.name);
    Trial trial({.output = Home::kOrdinary});
    const Array x = trial.Input(WithoutIntegerZeros(Specials(type)));
    std::vector<Array> constants = EdgeConstants(type);
    constants.insert(constants.begin(), {3, 2.5, true, 0});
    for (size_t i = 0; i < (OnGpu() ? 1 : constants.size()); ++i) {
      for (const Binary& function : BinaryFunctions()) {
        const std::string what = absl::StrCat(function.name, " with constant ", i);
        trial.CheckEither({function.apply(x, constants[i])}, what);
        if (!OnGpu()) trial.CheckEither({function.apply(constants[i], x)}, what);
      }
      trial.Run();
    }
  }
}

TEST(Promotion, OfScalarsWithAType) {
  for (const ref::Type& type : SomeTypes(ref::kTypes, 2)) {
    SCOPED_TRACE(type.name);
    Trial trial({});
    const Array x = trial.Input(Specials(type));
    trial.Check({x + Array::Constant<int16_t>(-300), x * Array::Constant(0.1F), x - Length(x),
                 x < Array::Scalar<uint64_t>(7), Minimum(x, Array::Constant(1, Type::kBFloat16))});
    trial.Run();
  }
}

// The planner works out some of these itself, and must agree with the kernels.
TEST(Scalars, GiveWhatArraysWould) {
  const std::vector<Array> scalars = {Array::Constant<int64_t>(-7),  Array::Constant(INT64_MIN),
                                      Array::Constant<int64_t>(-1),  Array::Constant<int64_t>(0),
                                      Array::Constant(-2.5),         Array::Constant(true),
                                      Array::Constant<uint8_t>(200), Array::Scalar(0.1F)};
  Trial trial({.output = Home::kInline});
  for (const Array& a : Variants(scalars, 1, 0)) {
    for (const Unary& function : Variants(UnaryFunctions(), 1, 0)) {
      trial.CheckEither({function.apply(a)}, function.name);
    }
    for (const Array& b : Variants(scalars, 1, 2)) {
      for (const Binary& function : BinaryFunctions()) {
        trial.CheckEither({function.apply(a, b)}, function.name);
      }
      trial.Run();
    }
  }
}

TEST(Expressions, AMultiplicationIsRoundedBeforeAnAddition) {
  for (const ref::Type& type : ref::kFloatTypes) {
    Trial trial({});
    const Array x = trial.Input(Telling(type, 1000, {ref::Operator::kSum}));
    trial.Check({x * 1.1 - x, x * x + 0.3});
    trial.Run();
  }
}

TEST(Expressions, OfSeveralWidthsAtEveryBoundary) {
  size_t turn = 0;
  for (const size_t length : BoundaryLengths(Primitive::kMap, {1, 8})) {
    if (length > kManyTiles) continue;
    Trial trial(Layout::ForTurn(++turn));
    trial.Check({trial.Input(Mixed(ref::kUint8, length, 1)) ^ 5,
                 Where(trial.Input(Mask(length, 0.5)), trial.Input(Mixed(ref::kInt16, length)),
                       trial.Input(Mixed(ref::kFloat64, length)))});
    trial.Run();
  }
}

}  // namespace
}  // namespace warpmill::conformance
