// Reductions and scans: one running value, and a loop from the first element to the last.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "tests/reference/operations.h"

namespace warpmill::reference {
namespace {

using enum Operator;

bool IsArithmetic(Operator op) { return op == kSum || op == kProduct; }
bool Finds(Operator op) { return op == kArgMin || op == kArgMax; }
bool IsExtreme(Operator op) { return op == kMin || op == kMax || Finds(op); }
bool SeeksLowest(Operator op) { return op == kMin || op == kArgMin; }

uint64_t Identity(Operator op, const Type& type) {
  if (IsExtreme(op)) return Encode(type, SeeksLowest(op) ? Highest(type) : Lowest(type));
  if (op == kBitAnd && type != kBool) return type.mask();
  return Encode(type, op == kProduct || op == kAll || op == kBitAnd ? 1 : 0);
}

uint64_t CombineIntegers(Operator op, const Type& type, uint64_t a, uint64_t b) {
  if (op == kBitXor) return a ^ b;
  if (op == kBitAnd || op == kAll) return a & b;
  if (op == kProduct) return a * b & type.mask();
  return op == kSum && type != kBool ? (a + b) & type.mask() : a | b;
}

// The largest power of two that divides a finite number other than zero.
double Grain(double value) {
  const auto bits = std::bit_cast<uint64_t>(std::fabs(value));
  const bool power_of_two = bits << 12 == 0;
  return std::fabs(value) - (power_of_two ? 0 : std::bit_cast<double>(bits & (bits - 1)));
}

// The fold of the elements so far, which are all of the result's type.
class Running {
 public:
  Running(Operator op, const Type& type)
      : op_(op),
        type_(type),
        computes_floats_(IsArithmetic(op) && type.is_float()),
        bits_(Identity(op, type)),
        value_(Decode(type, bits_)) {}

  bool empty() const { return count_ == 0; }
  // Of an extreme.
  int64_t index() const { return index_; }

  void Add(uint64_t bits, int64_t index) {
    const Real value = Decode(type_, bits);
    if (empty()) {
      Become(value, bits, index);
    } else if (IsExtreme(op_)) {
      const bool better = std::isnan(value) || (SeeksLowest(op_) ? value < value_ : value > value_);
      if (better && !std::isnan(value_)) Become(value, bits, index);
    } else if (!computes_floats_) {
      bits_ = CombineIntegers(op_, type_, bits_, bits);
    } else if (!std::isnan(value_)) {
      value_ = op_ == kSum ? value_ + value : value_ * value;
    }
    if (computes_floats_ && std::isfinite(value) && value != 0) {
      magnitudes_ += std::fabs(value);
      grain_ = std::min(grain_, Grain(static_cast<double>(value)));
    }
    ++count_;
  }

  void AppendTo(Answer& answer) const {
    if (!computes_floats_) return answer.array.bits.push_back(bits_);
    const Real error = Error();
    answer.array.bits.push_back(Encode(type_, error > 0 ? value_ - error : value_));
    answer.up_to.push_back(Encode(type_, error > 0 ? value_ + error : value_));
  }

 private:
  void Become(Real value, uint64_t bits, int64_t index) {
    value_ = value;
    bits_ = bits;
    index_ = index;
  }

  // In whatever order float64 combines k elements, each of its k - 1 roundings is off by at most
  // 2^-53 of the scale. The 1% allows for the roundings of Real. No sum of few enough grains
  // rounds.
  Real Error() const {
    if (!std::isfinite(value_) || count_ <= 1) return 0;
    if (op_ == kSum && magnitudes_ < 0x1p53L * grain_) return 0;
    const Real scale = op_ == kSum ? magnitudes_ : std::fabs(value_);
    return (count_ - 1) * 0x1p-53L * scale * 1.01L;
  }

  Operator op_;
  Type type_;
  bool computes_floats_;
  uint64_t bits_;
  Real value_;
  int64_t index_ = -1;
  int64_t count_ = 0;
  Real magnitudes_ = 0;
  double grain_ = 0x1p1023;
};

bool Skips(const Fold& fold, const Array& array, size_t index) {
  return fold.skip_nan && std::isnan(array[index]);
}

int64_t Count(const Array& array, const Fold& fold) {
  int64_t count = 0;
  for (size_t i = 0; i < array.size(); ++i) count += Skips(fold, array, i) ? 0 : 1;
  return count;
}

Answer Mean(const Array& array, const Fold& fold) {
  const Answer sum = ReduceSegment(array, {kSum, kFloat64, {}, fold.skip_nan})[0];
  const Type type = array.type.is_float() ? array.type : kFloat64;
  const auto count = static_cast<double>(Count(array, fold));
  const auto mean = [&](uint64_t bits) {
    return Encode(type, std::bit_cast<double>(bits) / count);
  };
  Answer answer = Array{type, {mean(sum.array.bits[0])}};
  answer.up_to = {mean(sum.up_to[0])};
  return answer;
}

}  // namespace

Type FoldedType(const Type& element, const Fold& fold) {
  if (fold.op == kAny || fold.op == kAll) return kBool;
  if (fold.type) return *fold.type;
  if (!IsArithmetic(fold.op) || element.is_float()) return element;
  return element.kind == Type::kUnsigned ? kUint64 : kInt64;
}

std::vector<Answer> ReduceSegment(const Array& array, const Fold& fold) {
  if (fold.op == kCount) return {Indices({Count(array, fold)})};
  if (fold.op == kMean) return {Mean(array, fold)};
  const Type type = FoldedType(array.type, fold);
  const Array elements = Cast(array, type);
  Running running(fold.op, type);
  if (fold.initial) running.Add(Encode(type, *fold.initial), -1);
  else if (fold.op == kSum) running.Add(0, -1);  // So NumPy's sum of -0 is +0.
  for (size_t i = 0; i < array.size(); ++i) {
    if (!Skips(fold, array, i)) running.Add(elements.bits[i], static_cast<int64_t>(i));
  }

  Answer answer = Array{type};
  if (running.empty() && IsExtreme(fold.op) && fold.skip_nan && type.is_float()) {
    answer = Answer::Computed(Array::Of(type, {kNan}));
  } else {
    running.AppendTo(answer);
  }
  if (Finds(fold.op)) return {Indices({running.index()}), answer};
  return {answer};
}

std::vector<Answer> Reduce(const Array& array, const Fold& fold) {
  if (IsExtreme(fold.op) && !fold.initial) {
    if (array.size() == 0 || (Finds(fold.op) && Count(array, fold) == 0)) return {};
  }
  return ReduceSegment(array, fold);
}

Answer Scan(const Array& array, const Fold& fold) {
  const Type type = FoldedType(array.type, fold);
  const Array elements = Cast(array, type);
  const uint64_t identity = Identity(fold.op, type);
  Running running(fold.op, type);
  if (fold.initial) running.Add(Encode(type, *fold.initial), -1);
  else if (fold.exclusive) running.Add(identity, -1);

  Answer answer = Array{type};
  for (size_t step = 0; step < array.size(); ++step) {
    const size_t i = fold.reverse ? array.size() - 1 - step : step;
    if (fold.exclusive) running.AppendTo(answer);
    running.Add(Skips(fold, array, i) ? identity : elements.bits[i], 0);
    if (!fold.exclusive) running.AppendTo(answer);
  }
  if (fold.reverse) {
    std::ranges::reverse(answer.array.bits);
    std::ranges::reverse(answer.up_to);
  }
  return answer;
}

}  // namespace warpmill::reference
