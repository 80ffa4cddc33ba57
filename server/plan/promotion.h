// NumPy 2's rules for the type of a result.
#pragma once

#include "server/plan/type.h"

namespace warpmill::plan {

// The narrowest type that holds the values of both, or FLOAT64 if none does.
Type Promote(Type a, Type b);

// The type of an array of `strong` beside an untyped constant whose default type is `weak`.
Type PromoteWeak(Type strong, Type weak);

// The narrowest float type that holds the values of `type`, or FLOAT64 if none does.
Type FloatFor(Type type);

// The default type of a sum or a product.
Type SumType(Type element);

}  // namespace warpmill::plan
