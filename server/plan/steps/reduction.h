// An operator of the protocol, applied to a whole array or to each group of its elements.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "server/plan/primitives.h"
#include "server/plan/steps/context.h"
#include "server/plan/steps/segments.h"
#include "warpmill/v1/folding.pb.h"

namespace warpmill::plan {

class Reduction {
 public:
  // From a Reduce, a Scan or an Aggregate, for elements of the given type.
  template <class Message>
  static absl::StatusOr<Reduction> Of(const Message& message, Type element,
                                      const StepContext& context) {
    const v1::Expression* initial = nullptr;
    if constexpr (requires { message.initial(); }) {
      if (message.has_initial()) initial = &message.initial();
    }
    return Read(message.operator_(), message.type(), message.skip_nan() && IsFloat(element),
                initial, element, context);
  }

  bool gives_index() const { return op_ == v1::ARGMIN || op_ == v1::ARGMAX; }
  bool is_extreme() const { return gives_index() || op_ == v1::MIN || op_ == v1::MAX; }
  // Whether it needs to know more than how many elements there are.
  bool reads_elements() const { return op_ != v1::COUNT || skip_nan_; }
  bool skips_nan() const { return skip_nan_; }
  const std::optional<Value>& initial() const { return initial_; }

  // Of the whole array if `groups` is null. An index counts from the array's start.
  absl::StatusOr<Folded> Reduce(Value array, const Grouping* groups, const Field& field) const;

  absl::StatusOr<Value> Scan(Value array, bool exclusive, bool reverse,
                             std::optional<Value> restarts, const Field& field) const;

 private:
  Reduction(v1::Operator op, Fold fold, bool skip_nan)
      : op_(op), fold_(fold), skip_nan_(skip_nan) {}

  static absl::StatusOr<Reduction> Read(v1::Operator op, v1::Type named, bool skip_nan,
                                        const v1::Expression* initial, Type element,
                                        const StepContext& context);

  // The elements as the fold takes them, with NaNs as its identity if they are skipped.
  absl::StatusOr<Value> Elements(Value array, const Field& field) const;
  Value Count(Value array, const Grouping* groups) const;
  Value Total(Value elements, const Grouping* groups) const;
  Folded FindExtreme(Value array, const Grouping* groups) const;

  v1::Operator op_;
  Fold fold_;
  bool skip_nan_;
  std::optional<Value> initial_;  // Of the fold's type.
};

}  // namespace warpmill::plan
