// Scans of every type.
#include <vector>

#include "tests/conformance/data.h"
#include "tests/conformance/lengths.h"
#include "tests/conformance/trial.h"

namespace warpmill::conformance {
namespace {

using enum ref::Operator;

constexpr ref::Operator kOperators[] = {kSum, kProduct, kMin, kMax};

// Inclusive and exclusive, forward and reverse. A GPU gets `count` of the four.
std::vector<ref::Fold> Modes(const ref::Fold& fold, size_t count, size_t turn) {
  std::vector<ref::Fold> modes(4, fold);
  modes[1].exclusive = modes[1].reverse = true;
  modes[2].exclusive = true;
  modes[3].reverse = true;
  return Variants(modes, count, turn + static_cast<size_t>(fold.op));
}

void Check(const ref::Array& data, const ref::Fold& fold, size_t turn) {
  Trial trial(Layout::ForTurn(turn));
  trial.Scan(data, fold);
  trial.Run();
}

void CheckFewLengths(const ref::Type& type, const ref::Fold& fold, size_t turn) {
  for (const size_t length : kFewLengths) Check(Telling(type, length, fold), fold, ++turn);
}

class ScanOf : public TypeTest {};
WARPMILL_FOR_TYPES(ScanOf, ref::kTypes);

TEST_P(ScanOf, EveryOperatorAndMode) {
  for (const ref::Operator op : kOperators) {
    for (const ref::Fold& fold : Modes({op}, 2, turn())) {
      CheckFewLengths(type(), fold, turn() + fold.reverse);
    }
  }
}

TEST_P(ScanOf, EveryBoundary) {
  // Sums widen, so their tiles are not those of the other operators.
  for (const ref::Operator op : {kSum, kMax}) {
    const std::vector<ref::Fold> modes = Modes({op}, 2, turn());
    const int width = op == kSum && !type().is_float() ? 8 : type().width;
    size_t turn = ScanOf::turn();
    for (const size_t length : BoundaryLengths(Primitive::kScan, {type().width, width})) {
      const ref::Fold& fold = modes[++turn % modes.size()];
      Check(Telling(type(), length, fold), fold, turn);
    }
  }
}

TEST_P(ScanOf, FromAnInitialValue) {
  for (const ref::Operator op : kOperators) {
    // An extreme starts from a value that holds for a while, and is then beaten.
    const ref::Real initial =
        op == kSum || op == kProduct
            ? 3
            : ref::Decode(type(), Draw{type()}.Scaled(op == kMin ? -0.5 : 0.5));
    for (const ref::Fold& fold :
         Modes({.op = op, .initial = initial}, 1, 2 * turn() + static_cast<size_t>(op))) {
      CheckFewLengths(type(), fold, turn() + fold.exclusive);
    }
  }
}

TEST_P(ScanOf, IntoANamedType) {
  for (const ref::Type& target : NamedTypesFor(type(), turn() + 3)) {
    for (const ref::Operator op : Variants<ref::Operator>({kSum, kProduct}, 1, turn())) {
      CheckFewLengths(type(), {op, target}, turn());
    }
  }
}

class ScanOfFloat : public TypeTest {};
WARPMILL_FOR_TYPES(ScanOfFloat, ref::kFloatTypes);

TEST_P(ScanOfFloat, NansPropagateOrAreSkipped) {
  for (const ref::Operator op : kOperators) {
    for (const bool skip_nan : {false, true}) {
      for (const ref::Fold& fold :
           Modes({.op = op, .skip_nan = skip_nan}, skip_nan ? 1 : 2, turn())) {
        for (const size_t length : kFewLengths) {
          Check(WithNans(Telling(type(), length, fold), skip_nan ? 0.4 : 1e-4), fold, length);
        }
      }
    }
  }
}

TEST_P(ScanOfFloat, TheFirstOfEqualZerosWins) {
  const ref::Array zeros =
      Generate(type(), kManyTiles, [](Draw& d) { return d.Value(d.Sign() * 0); });
  for (const ref::Operator op : {kMin, kMax}) {
    for (const ref::Fold& fold : Modes({op}, 2, turn())) Check(zeros, fold, 0);
  }
}

TEST_P(ScanOfFloat, OppositeInfinitiesSumToNan) {
  for (const ref::Fold& fold : Modes({kSum}, 2, turn())) {
    ref::Array data = Telling(type(), 70'001, fold);
    data.bits[20'000] = ref::Encode(type(), ref::kInfinity);
    data.bits[50'000] = ref::Encode(type(), -ref::kInfinity);
    Check(data, fold, 0);
  }
}

}  // namespace
}  // namespace warpmill::conformance
