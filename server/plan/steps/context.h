// What the lowering of a step sees, and how it reads the step's members.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "google/protobuf/repeated_ptr_field.h"
#include "server/plan/field.h"
#include "server/plan/scope.h"
#include "server/plan/value.h"

namespace warpmill::plan {

using Names = google::protobuf::RepeatedPtrField<std::string>;
using Values = std::vector<Value>;

// A step's results, in the order that the protocol lists them. One that the step gives no name may
// hold anything.
using Results = absl::StatusOr<Values>;

inline constexpr int kMaxListed = 64;
inline constexpr int64_t kMaxMadeUp = int64_t{1} << 36;

class StepContext {
 public:
  // `field` is that of the message whose members are read, such as `plan.steps[3].sort`.
  StepContext(Scope& scope, Field field, const Names& results)
      : scope_(scope), field_(field), results_(results) {}

  // For a message inside this one. It refers to this context.
  template <class... Index>
  StepContext Inside(std::string_view member, Index... index) const {
    return {scope_, field_.Member(member, index...), results_};
  }

  Graph& graph() const { return scope_.graph(); }
  const Field& field() const { return field_; }

  // Whether the step gives this result a name.
  bool Wants(size_t result) const;

  absl::StatusOr<Value> Find(std::string_view member, std::string_view name) const;
  absl::StatusOr<Value> FindArray(std::string_view member, std::string_view name) const;
  Results FindAll(std::string_view member, const Names& names) const;
  Results FindSome(std::string_view member, const Names& names) const;  // At least one.
  absl::Status CheckListed(std::string_view member, int size, int at_least) const;

  absl::StatusOr<Operand> Lower(std::string_view member, const v1::Expression& expression) const;
  absl::StatusOr<Operand> Scalar(std::string_view member, const v1::Expression& expression) const;
  absl::StatusOr<Value> Scalar(std::string_view member, const v1::Expression& expression,
                               Type type) const;
  // An integer scalar, as an INT64 on the host.
  absl::StatusOr<Value> Integer(std::string_view member, const v1::Expression& expression) const;
  // Likewise, and an error if it is below `least`.
  absl::StatusOr<Value> AtLeast(int64_t least, std::string_view member,
                                const v1::Expression& expression) const;
  // Integers as INT64, where one that is too high becomes the highest.
  absl::StatusOr<Value> AsInt64(std::string_view member, Value integers) const;

  // `value`, with an error that names the member unless `condition` holds. See plan::Check().
  Value Require(Value value, Value condition, std::string_view member, std::string_view complaint,
                std::initializer_list<Value> quoted = {}) const;
  // An INT64 scalar on the host, which is an error unless it can be the length of a new array.
  Value MadeUpLength(Value length) const;

  // Makes arrays of one length out of the values, which is an error unless the arrays among them
  // have it already. If all are scalars, it is 1.
  template <class... ValuesOrLists>
  void Broadcast(ValuesOrLists&... values) const {
    std::vector<Value*> all;
    (Collect(values, all), ...);
    BroadcastAll(all);
  }

 private:
  static void Collect(Value& value, std::vector<Value*>& all) { all.push_back(&value); }
  static void Collect(Values& values, std::vector<Value*>& all);
  void BroadcastAll(std::span<Value* const> values) const;

  Scope& scope_;
  Field field_;
  const Names& results_;
};

// The lists one after another.
Values Join(std::initializer_list<Values> lists);

}  // namespace warpmill::plan
