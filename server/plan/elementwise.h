// The element-wise functions that users see: NumPy's types and errors, over the plain calls of
// value.h.
#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "server/plan/field.h"
#include "server/plan/value.h"
#include "warpmill/v1/expression.pb.h"

namespace warpmill::plan {

struct Operand {
  Value value;
  // An untyped constant, held as BOOL, INT64, UINT64 (if past INT64) or FLOAT64.
  bool weak = false;
};

absl::StatusOr<Operand> LowerConstant(Graph& graph, const v1::Constant& constant,
                                      const Field& field);

// `arguments` are those of `call`, lowered.
absl::StatusOr<Value> LowerCall(const v1::Call& call, std::span<Operand> arguments,
                                const Field& field);

// A cast in which a float that does not fit an integer type is an error, and so is an untyped
// integer that does not.
absl::StatusOr<Value> Convert(Operand operand, Type type, const Field& field);

// Gives the arrays among `values` one length, which is an error unless they have it already.
// Scalars stay as they are.
void MatchLengths(std::span<Value* const> values, const Field& field);

}  // namespace warpmill::plan
