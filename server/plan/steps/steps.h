// Validates each kind of step and lowers it to primitives.
#pragma once

#include "server/plan/steps/context.h"
#include "warpmill/v1/folding.pb.h"
#include "warpmill/v1/moving.pb.h"
#include "warpmill/v1/ordering.pb.h"

namespace warpmill::plan {

// X(message, its field in v1::Step)
// clang-format off
#define WARPMILL_STEPS(X)                                                                     \
  X(Slice, slice) X(Arange, arange) X(Fill, fill) X(Random, random) X(Shuffle, shuffle)       \
  X(Select, select) X(Partition, partition) X(Nonzero, nonzero) X(Find, find)                 \
  X(Gather, gather) X(Scatter, scatter) X(Concat, concat) X(Repeat, repeat)                   \
  X(Reduce, reduce) X(Scan, scan) X(AdjacentDifference, adjacent_difference)                  \
  X(Runs, runs) X(GroupBy, group_by) X(Unique, unique) X(Histogram, histogram)                \
  X(Bincount, bincount) X(Sort, sort) X(TopK, top_k) X(Quantile, quantile)                    \
  X(SearchSorted, search_sorted) X(IsIn, is_in) X(Merge, merge)
// clang-format on

#define X(Message, field) Results Lower(const v1::Message& step, const StepContext& context);
WARPMILL_STEPS(X)
#undef X

}  // namespace warpmill::plan
