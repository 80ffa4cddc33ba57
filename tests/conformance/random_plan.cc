// A plan grows one step at a time. The reference runs each candidate, which tells the types and
// lengths of its results, and whether it fails. Every choice is drawn in a statement of its own or
// within braces, where the order of evaluation is fixed.
#include "tests/conformance/random_plan.h"

#include <algorithm>
#include <array>
#include <optional>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tests/conformance/data.h"
#include "tests/conformance/functions.h"

namespace warpmill::conformance {
namespace {

using Arrays = std::vector<Array>;

// A result so far.
struct Known {
  Array array;
  ref::Type type;
  size_t length;
  bool scalar = false;
  bool usable = true;  // Not if it may be rounded in several ways.
  bool used = false;
};

class Maker {
 public:
  Maker(Trial& trial, const PlanOptions& options)
      : trial_(trial), options_(options), random_(options.seed) {}

  RandomPlan Make() && {
    NewInput(Pick(options_.types), options_.length);
    for (int steps = 0; steps < options_.steps && !failed_;) steps += TryStep() ? 1 : 0;
    for (const Known& known : known_) {
      const bool wanted = known.used ? OneIn(8) : options_.reckless || !OneIn(3);
      if (wanted || &known == &known_.back()) plan_.outputs.push_back(known.array);
    }
    return std::move(plan_);
  }

 private:
  struct Kind {
    const char* name;
    Arrays (Maker::*make)(const Known& x);
  };

  bool TryStep() {
    static constexpr Kind kKinds[] = {
        {"unary", &Maker::OfOne},          {"binary", &Maker::OfTwo},
        {"binary", &Maker::OfTwo},         {"binary", &Maker::OfTwo},
        {"cast", &Maker::Converted},       {"slice", &Maker::Sliced},
        {"slice", &Maker::Sliced},         {"made up", &Maker::MadeUp},
        {"select", &Maker::Selected},      {"select", &Maker::Selected},
        {"partition", &Maker::Parted},     {"find", &Maker::Located},
        {"gather", &Maker::Gathered},      {"scatter", &Maker::Scattered},
        {"concat", &Maker::Joined},        {"repeat", &Maker::Repeated},
        {"reduce", &Maker::Reduced},       {"reduce", &Maker::Reduced},
        {"scan", &Maker::Scanned},         {"runs", &Maker::InRuns},
        {"group", &Maker::Grouped},        {"bins", &Maker::Binned},
        {"sort", &Maker::InOrder},         {"top", &Maker::Ranked},
        {"unique", &Maker::Distinguished}, {"search", &Maker::Searched},
        {"merge", &Maker::Merged}};
    const std::vector<Known> before = known_;
    const Kind kind = Pick(kKinds);
    const Arrays results =
        (this->*kind.make)(Use([](const Known& k) { return !k.scalar; }).value());
    const ref::Outcome outcome = trial_.Predict(results);
    const auto too_long = [&](const ref::Value& value) {
      return value.array.size() > 4 * options_.length + 100;
    };
    failed_ = !outcome.faults.empty() && options_.reckless;
    if (!outcome.definite || (!outcome.faults.empty() && !failed_) ||
        std::ranges::any_of(outcome.outputs, too_long)) {
      known_ = before;
      failed_ = false;
      return false;
    }
    absl::StrAppend(&plan_.steps, kind.name, "; ");
    for (size_t i = 0; i < results.size(); ++i) {
      if (failed_) {
        plan_.outputs.push_back(Veiled(results[i]));
      } else {
        const ref::Value& value = outcome.outputs[i];
        known_.push_back(
            {results[i], value.array.type, value.array.size(), value.scalar, value.definite()});
      }
    }
    return true;
  }

  // Something that needs few of the elements, or none.
  Array Veiled(const Array& x) {
    return Pick(Arrays{x, Slice(x, {.stop = 1}), Slice(x, {.start = 1, .step = 5}),
                       Any(Select(x, x == 1))});
  }

  size_t Below(size_t bound) { return random_() % bound; }
  bool OneIn(size_t count) { return Below(count) == 0; }
  int Between(int low, int high) { return low + static_cast<int>(Below(high - low + 1)); }
  template <class Range>
  std::ranges::range_value_t<Range> Pick(const Range& range) {
    return range[Below(std::size(range))];
  }
  // Whether to leave out a precaution.
  bool Dares() { return options_.reckless && OneIn(6); }

  // Small numbers, so that there are ties and that sums of floats are exact.
  Known NewInput(const ref::Type& type, size_t length) {
    const size_t spread = Pick(std::array<size_t, 3>{3, 20, 250});
    const bool special = OneIn(4);
    const auto element = [&](Draw& d) -> uint64_t {
      if (special && d.Below(10) == 0) {
        return type.is_float() ? d.Value(d.Sign() * (d.Below(2) == 0 ? 0 : ref::kNan))
                               : d.Extreme();
      }
      const ref::Real whole =
          ref::Real(d.Below(spread)) - (type.kind >= ref::Type::kUnsigned ? 0 : 1);
      return d.Value(type.is_float() ? (whole - 1) / 2 : whole);
    };
    const ref::Array data = Generate(type, length, element, Below(1000));
    return known_.emplace_back(trial_.Input(data), type, length, false, true, /*used=*/true);
  }

  // Mostly one of the latest that suit.
  std::optional<Known> Use(absl::FunctionRef<bool(const Known&)> suits) {
    Known* choice = nullptr;
    for (Known& known : known_) {
      if (known.usable && suits(known) && (choice == nullptr || !OneIn(3))) choice = &known;
    }
    if (choice == nullptr) return std::nullopt;
    choice->used = true;
    return *choice;
  }

  Known Beside(const Known& x, bool integers = false) {
    const auto suits = [&](const ref::Type& type) {
      return !integers || (!type.is_float() && type != ref::kBool);
    };
    if (!OneIn(3)) {
      const auto found =
          Use([&](const Known& k) { return !k.scalar && k.length == x.length && suits(k.type); });
      if (found) return *found;
    }
    ref::Type type = Pick(options_.types);
    while (!suits(type)) type = Pick(options_.types);
    return NewInput(type, x.length);
  }

  Array Other() {
    return Use([](const Known&) { return true; })->array;
  }

  // From `low` to `high`: a constant, or something that depends on the data.
  Array Integer(int low, int high) {
    if (OneIn(3)) {
      const auto found = Use([](const Known& k) { return k.scalar && k.type == ref::kInt64; });
      if (found) return found->array % (high - low + 1) + low;
    }
    return Between(Dares() ? low - 1 : low, high);
  }

  Array Operand(const Known& x) {
    if (OneIn(2)) return Beside(x).array;
    const auto scalar = OneIn(2) ? Use([](const Known& k) { return k.scalar; }) : std::nullopt;
    return scalar ? scalar->array : OneIn(4) ? Array(Between(-4, 6) / 2.0) : Array(Between(0, 7));
  }

  Array Condition(const Known& x) {
    const Known y = Beside(x);
    if (y.type == ref::kBool) return y.array;
    const Binary comparison = Pick(Comparisons());
    return comparison.apply(y.array, Operand(x));
  }

  Array IndicesInto(const Known& x, const Known& beside) {
    const Array any = Beside(beside, /*integers=*/true).array;
    return Dares() ? any
                   : Cast(any, Type::kInt64) % Length(x.array) - Length(x.array) * Between(0, 1);
  }

  std::optional<Segments> MaybeSegments(const Known& x) {
    switch (Below(6)) {
      case 0:
        return Segments::ByOffsets(
            trial_.Input(Offsets(x.length + (Dares() ? 1 : 0), Pick(kCuts))));
      case 1:
        return Segments::ByKeys({Beside(x).array});
      case 2: {
        size_t each = 1 + Below(x.length + 1);
        for (const bool divides = !Dares(); divides && x.length % each != 0;) --each;
        return Segments::ByLength(each);
      }
      default:
        return std::nullopt;
    }
  }

  // A product of floats would overflow in some orders and not in others.
  Operator OperatorFor(const ref::Type& type, bool scan) {
    using enum Operator;
    std::vector<Operator> operators = {kSum, kSum, kMin, kMax};
    if (!type.is_float()) operators.insert(operators.end(), {kProduct, kBitAnd, kBitOr, kBitXor});
    if (!scan) operators.insert(operators.end(), {kArgMin, kArgMax, kAny, kAll, kCount, kMean});
    return Pick(operators);
  }

  Aggregate AggregateBeside(const Known& x) {
    const Known y = Beside(x);
    return {.op = OperatorFor(y.type, false), .array = y.array, .skip_nan = OneIn(3)};
  }

  Arrays OfOne(const Known& x) {
    return {OneIn(6) ? AdjacentDifference(x.array) : Pick(UnaryFunctions()).apply(x.array)};
  }

  Arrays OfTwo(const Known& x) {
    const Binary function = Pick(BinaryFunctions());
    const Array y = Operand(x);
    if (OneIn(6)) return {Where(Condition(x), x.array, y)};
    return {OneIn(3) ? function.apply(y, x.array) : function.apply(x.array, y)};
  }

  // The bits of a NaN that was computed are not fixed, so no float is read as an integer.
  Arrays Converted(const Known& x) {
    const ref::Type type = Pick(options_.types);
    const bool as_bits = type.width == x.type.width && !type.is_float() && !x.type.is_float() &&
                         type != ref::kBool && x.type != ref::kBool;
    return {(as_bits ? BitCast : Cast)(x.array, ToClient(type))};
  }

  Arrays Sliced(const Known& x) {
    SliceOptions options;
    const int reach = static_cast<int>(x.length / 3) + 1;
    if (OneIn(2)) options.start = Integer(0, reach);
    if (OneIn(2)) options.stop = Integer(-reach, -1);
    if (OneIn(2)) options.step = OneIn(2) ? Integer(1, 3) : Integer(-3, -1);
    if (options.step && OneIn(2)) std::swap(options.start, options.stop);
    return {Slice(x.array, options)};
  }

  Arrays MadeUp(const Known& x) {
    const Array length = OneIn(3) ? Integer(0, 50) : Length(x.array);
    if (OneIn(3)) return {Fill(Integer(0, 5), length)};
    if (OneIn(2)) return {Arange(0, length, {.step = Integer(1, 2)})};
    return {Random(Type::kInt32, length, {.seed = random_(), .below = Between(1, 100)})};
  }

  Arrays Selected(const Known& x) {
    const Array where = Condition(x);
    return OneIn(2) ? Arrays{Select(x.array, where)}
                    : SelectEach({x.array, Beside(x).array}, where);
  }

  Arrays Parted(const Known& x) {
    const Partitioned parts = Partition(x.array, Condition(x));
    return {parts.selected, parts.rejected};
  }

  Arrays Located(const Known& x) {
    const Array where = Condition(x);
    return {OneIn(2) ? Nonzero(where) : Find(where)};
  }

  Arrays Gathered(const Known& x) {
    if (OneIn(5)) return {Shuffle(x.array, random_())};
    return {Gather(x.array, IndicesInto(x, *Use([](const Known& k) { return !k.scalar; })))};
  }

  Arrays Scattered(const Known& x) {
    const Known values = *Use([](const Known& k) { return !k.scalar; });
    const Array indices = IndicesInto(x, values);
    return {Scatter(x.array, indices, OneIn(3) ? Array(1) : values.array)};
  }

  Arrays Joined(const Known& x) { return {Concat({Other(), x.array, Other()})}; }

  Arrays Repeated(const Known& x) {
    if (OneIn(2)) return {Repeat(x.array, Integer(0, 3))};
    const Array counts = Cast(Beside(x, /*integers=*/true).array, Type::kInt64) & 3;
    return {Repeat(x.array, Dares() ? counts - 1 : counts)};
  }

  Arrays Reduced(const Known& x) {
    const Operator op = OperatorFor(x.type, false);
    ReduceOptions options = {.skip_nan = OneIn(3), .segments = MaybeSegments(x)};
    if (op != Operator::kCount && op != Operator::kMean && OneIn(3))
      options.initial = Integer(0, 1);
    if (op != Operator::kArgMax) return {Reduce(x.array, op, options)};
    const Found found = ArgMax(x.array, options);
    return {found.index, found.element};
  }

  Arrays Scanned(const Known& x) {
    ScanOptions options = {.skip_nan = OneIn(3),
                           .exclusive = OneIn(2),
                           .reverse = OneIn(3),
                           .segments = MaybeSegments(x)};
    if (OneIn(3)) options.initial = Integer(0, 1);
    return {Scan(x.array, OperatorFor(x.type, true), options)};
  }

  Arrays InRuns(const Known& x) {
    const Arrays keys = OneIn(3) ? Arrays{x.array, Beside(x).array} : Arrays{x.array};
    const Runs runs = FindRuns(keys, {{Beside(x).array}, {AggregateBeside(x)}, OneIn(4)});
    return {runs.offsets, runs.lengths, runs.values[0], runs.keys.back(), runs.aggregates[0]};
  }

  Arrays Grouped(const Known& x) {
    const Arrays keys = OneIn(3) ? Arrays{x.array, Beside(x).array} : Arrays{x.array};
    const Groups groups = GroupBy(keys, {AggregateBeside(x), AggregateBeside(x)});
    return {groups.keys.back(), groups.aggregates[0], groups.aggregates[1]};
  }

  Arrays Binned(const Known& x) {
    if (OneIn(3)) {
      const Array bins = Cast(Beside(x, /*integers=*/true).array, Type::kInt64) & 31;
      return {Bincount(bins, {Integer(0, 40), OneIn(2) ? std::optional(x.array) : std::nullopt})};
    }
    const Bins bins = OneIn(3)   ? HistogramByEdges(x.array, Sort(Other()))
                      : OneIn(2) ? Histogram(x.array, Integer(1, 20))
                                 : Histogram(x.array, 9, {Integer(-3, 0), Integer(1, 40)});
    return {bins.edges, bins.counts};
  }

  Arrays InOrder(const Known& x) {
    std::vector<SortKey> keys = {{x.array, OneIn(2)}};
    if (OneIn(3)) keys.push_back({Beside(x, /*integers=*/true).array, OneIn(2), BitRange{1, 5}});
    const std::optional<Segments> segments = MaybeSegments(x);
    if (OneIn(3)) return SortByKeys(keys, {}, segments).keys;
    const SortedRows rows = SortByKeys(keys, {Beside(x).array}, segments);
    return {rows.indices, rows.keys[0], rows.values[0]};
  }

  Arrays Ranked(const Known& x) {
    if (OneIn(3)) {
      const QuantileOptions options = {static_cast<QuantileMethod>(Below(5)), OneIn(2)};
      return {Quantile(x.array, Integer(0, 8) / 8.0, options)};
    }
    const Array k = Integer(0, 30);
    const Top top = TopK(x.array, k, {OneIn(2), MaybeSegments(x)});
    return {top.offsets, top.indices, top.values};
  }

  Arrays Distinguished(const Known& x) {
    const Distinct distinct = Unique(x.array);
    if (OneIn(2)) return {distinct.counts, distinct.values};
    return {distinct.indices, distinct.inverse, distinct.values};
  }

  Arrays Searched(const Known& x) {
    const Array other = Other();
    return {OneIn(2) ? IsIn(x.array, other) : SearchSorted(Sort(x.array), other, {OneIn(2)})};
  }

  Arrays Merged(const Known& x) {
    const Sorted left = SortByKey(x.array, {Beside(x).array});
    const Array right = Sort(Other());
    const Keyed merged =
        MergeByKey({left.keys, left.values}, {right, {right}}, static_cast<MergeMode>(Below(5)));
    return {merged.values[0], merged.keys};
  }

  Trial& trial_;
  const PlanOptions options_;
  std::mt19937_64 random_;
  std::vector<Known> known_;
  RandomPlan plan_;
  bool failed_ = false;
};

}  // namespace

RandomPlan MakeRandomPlan(Trial& trial, const PlanOptions& options) {
  return Maker(trial, options).Make();
}

}  // namespace warpmill::conformance
