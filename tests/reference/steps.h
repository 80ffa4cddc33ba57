// The meaning of each message of the protocol, as its comments give it.
#pragma once

#include <optional>
#include <vector>

#include "tests/reference/scope.h"

namespace warpmill::reference {

// expression.proto
Value Apply(Scope& scope, const v1::Call& call, const Values& arguments);
Value Evaluate(Scope& scope, const v1::Constant& constant);

// moving.proto
Values Run(Scope& scope, const v1::Slice& step);
Values Run(Scope& scope, const v1::Arange& step);
Values Run(Scope& scope, const v1::Fill& step);
Values Run(Scope& scope, const v1::Random& step);
Values Run(Scope& scope, const v1::Shuffle& step);
Values Run(Scope& scope, const v1::Select& step);
Values Run(Scope& scope, const v1::Partition& step);
Values Run(Scope& scope, const v1::Nonzero& step);
Values Run(Scope& scope, const v1::Find& step);
Values Run(Scope& scope, const v1::Gather& step);
Values Run(Scope& scope, const v1::Scatter& step);
Values Run(Scope& scope, const v1::Concat& step);
Values Run(Scope& scope, const v1::Repeat& step);

// folding.proto
Values Run(Scope& scope, const v1::Reduce& step);
Values Run(Scope& scope, const v1::Scan& step);
Values Run(Scope& scope, const v1::Runs& step);
Values Run(Scope& scope, const v1::GroupBy& step);
Values Run(Scope& scope, const v1::Histogram& step);
Values Run(Scope& scope, const v1::Bincount& step);
Values Run(Scope& scope, const v1::AdjacentDifference& step);

// ordering.proto
Values Run(Scope& scope, const v1::Sort& step);
Values Run(Scope& scope, const v1::TopK& step);
Values Run(Scope& scope, const v1::Quantile& step);
Values Run(Scope& scope, const v1::Unique& step);
Values Run(Scope& scope, const v1::SearchSorted& step);
Values Run(Scope& scope, const v1::IsIn& step);
Values Run(Scope& scope, const v1::Merge& step);

// The type in which two arrays are compared, or none if both hold integers, which compare exactly.
std::optional<Type> ComparedAs(const Type& a, const Type& b);
// `rows`, in the stable order of their keys.
Rows SortRows(const Rows& rows, const Array& keys, bool descending = false);
// `rows`, cut wherever a key differs from the one before.
std::vector<Rows> SplitRuns(const Rows& rows, const std::vector<Array>& keys,
                            bool nans_tie = false);
// Each of `arrays` at `rows`.
Values TakeEach(const std::vector<Array>& arrays, const Rows& rows);
// `a` and then `b`.
Values Join(Values a, const Values& b);

}  // namespace warpmill::reference
