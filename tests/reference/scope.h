#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/reference/outcome.h"
#include "warpmill/v1/plan.pb.h"

namespace warpmill::reference {

using Values = std::vector<Value>;

inline const Type& FromWire(v1::Type type) { return kTypes[type - v1::BOOL]; }

// What one step sees of the plan, and what became of it. After a fault these methods still give
// values of the right form, so that a step need stop only where it could not go on.
class Scope {
 public:
  Scope(const std::map<std::string, Value>& earlier, const v1::Step& step)
      : earlier_(earlier), step_(step) {}

  Value Named(const std::string& name);
  Values Named(const google::protobuf::RepeatedPtrField<std::string>& names);
  Value Evaluate(const v1::Expression& expression);
  // Of a scalar.
  Real Number(const v1::Expression& expression) { return Evaluate(expression).array[0]; }

  // As arrays of one length.
  std::vector<Array> Broadcast(const Values& values);
  // It is a fault if `type` cannot hold a float's whole part, or a weak integer.
  Array Convert(const Value& value, const Type& type);
  // The rows of each segment, or else all of them as one.
  std::vector<Rows> Cut(const v1::Segments& segments, size_t length);

  // Returns `condition`.
  bool Require(bool condition, std::string_view fault);
  // Whether the step names any result but its first.
  bool WantsSeveral() const;

  const std::optional<std::string>& fault() const { return fault_; }
  // Whether it read the result of a step that failed.
  bool starved() const { return starved_; }
  bool definite() const { return definite_; }
  // Whether it read floats among which a NaN may have any bits.
  bool read_computed() const { return read_computed_; }

 private:
  Value Read(Value value);

  const std::map<std::string, Value>& earlier_;
  const v1::Step& step_;
  std::optional<std::string> fault_;
  bool starved_ = false;
  bool definite_ = true;
  bool read_computed_ = false;
};

}  // namespace warpmill::reference
