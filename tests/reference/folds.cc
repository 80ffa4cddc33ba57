// Reductions and scans: one running value, and a loop from the first element to the last.
#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "tests/reference/operations.h"

namespace warpmill::reference {
namespace {

bool IsArithmetic(Operator op) { return op == Operator::kSum || op == Operator::kProduct; }
bool IsLogical(Operator op) { return op == Operator::kAny || op == Operator::kAll; }
bool SeeksLowest(Operator op) { return op == Operator::kMin || op == Operator::kArgMin; }

Type ResultType(const Type& element, const Fold& fold) {
  if (IsLogical(fold.op)) return kBool;
  if (fold.type) return *fold.type;
  if (!IsArithmetic(fold.op) || element.is_float()) return element;
  return element.kind == Type::kUnsigned ? kUint64 : kInt64;
}

Real Identity(Operator op, const Type& type) {
  if (op == Operator::kSum || op == Operator::kAny) return 0;
  if (op == Operator::kProduct || op == Operator::kAll) return 1;
  return SeeksLowest(op) ? Highest(type) : Lowest(type);
}

// The fold of the elements so far, which are all of the result's type.
class Running {
 public:
  Running(Operator op, const Type& type)
      : op_(op),
        type_(type),
        computes_floats_(IsArithmetic(op) && type.is_float()),
        value_(Identity(op, type)),
        bits_(Encode(type, value_)) {}

  bool empty() const { return count_ == 0; }
  // Of an extreme.
  int64_t index() const { return index_; }

  void Add(uint64_t bits, int64_t index) {
    const Real value = Decode(type_, bits);
    const bool adds = op_ == Operator::kSum || op_ == Operator::kAny;
    if (!IsArithmetic(op_) && !IsLogical(op_)) {
      const bool better = std::isnan(value) || (SeeksLowest(op_) ? value < value_ : value > value_);
      if (empty() || (better && !std::isnan(value_))) Become(value, bits, index);
    } else if (empty()) {
      Become(value, bits, index);
    } else if (computes_floats_) {
      if (!std::isnan(value_)) value_ = adds ? value_ + value : value_ * value;
    } else if (type_.kind == Type::kTruth) {
      bits_ = adds ? bits_ | bits : bits_ & bits;
    } else {
      bits_ = (adds ? bits_ + bits : bits_ * bits) & type_.mask();
    }
    if (computes_floats_ && std::isfinite(value)) magnitudes_ += std::fabs(value);
    ++count_;
  }

  void AppendTo(Answer& answer) const {
    if (!computes_floats_) return answer.array.bits.push_back(bits_);
    // In whatever order float64 combines k elements, each of its k - 1 roundings is off by at most
    // 2^-53 of this scale. The 1% allows for the roundings of Real.
    const Real scale = op_ == Operator::kSum ? magnitudes_ : std::fabs(value_);
    const Real error =
        std::isfinite(value_) && count_ > 1 ? (count_ - 1) * 0x1p-53L * scale * 1.01L : 0;
    answer.array.bits.push_back(Encode(type_, error > 0 ? value_ - error : value_));
    answer.up_to.push_back(Encode(type_, error > 0 ? value_ + error : value_));
  }

 private:
  void Become(Real value, uint64_t bits, int64_t index) {
    value_ = value;
    bits_ = bits;
    index_ = index;
  }

  Operator op_;
  Type type_;
  bool computes_floats_;
  Real value_;
  uint64_t bits_;
  int64_t index_ = -1;
  int64_t count_ = 0;
  Real magnitudes_ = 0;
};

// The elements as the fold takes them. A cast to the same float type would lose a NaN's payload.
Array Converted(const Array& array, const Type& type) {
  return array.type == type && type.is_float() ? array : Cast(array, type);
}

}  // namespace

std::vector<Answer> Reduce(const Array& array, const Fold& fold) {
  const Type type = ResultType(array.type, fold);
  const Array elements = Converted(array, type);
  Running running(fold.op, type);
  if (fold.initial) running.Add(Encode(type, *fold.initial), -1);
  else if (fold.op == Operator::kSum) running.Add(0, -1);  // So NumPy's sum of -0 is +0.
  for (size_t i = 0; i < array.size(); ++i) {
    if (!fold.skip_nan || !std::isnan(array[i])) {
      running.Add(elements.bits[i], static_cast<int64_t>(i));
    }
  }

  const bool finds = fold.op == Operator::kArgMin || fold.op == Operator::kArgMax;
  if (running.empty() && !IsArithmetic(fold.op) && !IsLogical(fold.op)) {
    if (finds || array.size() == 0) return {};
    Answer any_nan = Array::Of(type, {kNan});
    any_nan.up_to = any_nan.array.bits;
    return {any_nan};
  }
  Answer answer = Array{type};
  running.AppendTo(answer);
  if (finds) return {Array::Of(kInt64, {Real(running.index())}), answer};
  return {answer};
}

Answer Scan(const Array& array, const Fold& fold) {
  const Type type = ResultType(array.type, fold);
  const Array elements = Converted(array, type);
  const uint64_t identity = Encode(type, Identity(fold.op, type));
  Running running(fold.op, type);
  if (fold.initial) running.Add(Encode(type, *fold.initial), -1);
  else if (fold.exclusive) running.Add(identity, -1);

  Answer answer = Array{type};
  for (size_t step = 0; step < array.size(); ++step) {
    const size_t i = fold.reverse ? array.size() - 1 - step : step;
    if (fold.exclusive) running.AppendTo(answer);
    running.Add(fold.skip_nan && std::isnan(array[i]) ? identity : elements.bits[i], 0);
    if (!fold.exclusive) running.AppendTo(answer);
  }
  if (fold.reverse) {
    std::ranges::reverse(answer.array.bits);
    std::ranges::reverse(answer.up_to);
  }
  return answer;
}

}  // namespace warpmill::reference
