// SearchSorted, IsIn and Merge.

#include "base/status.h"
#include "server/plan/primitives.h"
#include "server/plan/promotion.h"
#include "server/plan/steps/steps.h"
#include "server/plan/views.h"

namespace warpmill::plan {
namespace {

// Sorted keys, and then their values.
using Table = Values;

absl::StatusOr<Table> ReadSide(const v1::Merge::Side& side, const StepContext& context) {
  ASSIGN_OR_RETURN(const Value keys, context.Find("keys", side.keys()));
  ASSIGN_OR_RETURN(const Values values, context.FindAll("values", side.values()));
  Table table = Join({{keys}, values});
  context.Broadcast(table);
  return table;
}

// Whether the other side has as many of each row's key as this side has up to that row.
Value IsMatched(const Table& own, const Table& other) {
  const Value keys = own[0];
  const Value earlier = IndicesOf(keys) - Search(keys, keys, Side::kLeft);
  return earlier < Search(other[0], keys, Side::kRight) - Search(other[0], keys, Side::kLeft);
}

// Marks the places of the left rows, and counts them off. If the keys are not sorted, places
// collide, and the rows come out in no order but are still read in range.
Table Interleave(const Table& left, const Table& right, const StepContext& context) {
  Graph& graph = context.graph();
  const Value length = context.MadeUpLength(left[0].length() + right[0].length());
  const Value places = IndicesOf(left[0]) + Search(right[0], left[0], Side::kLeft);
  const Value from_left = StoreAt(places, graph.Bool(true), length);
  const Value lefts = PrefixSum(from_left, /*exclusive=*/true);
  Table merged;
  for (size_t i = 0; i < left.size(); ++i) {
    merged.push_back(
        Where(from_left, Gather(left[i], lefts), Gather(right[i], Indices(length) - lefts)));
  }
  return merged;
}

}  // namespace

Results Lower(const v1::SearchSorted& step, const StepContext& context) {
  ASSIGN_OR_RETURN(const Value sorted, context.FindArray("sorted", step.sorted()));
  ASSIGN_OR_RETURN(const Value values, context.Find("values", step.values()));
  const Type type = Promote(sorted.type(), values.type());
  return Values{
      Search(Cast(sorted, type), Cast(values, type), step.right() ? Side::kRight : Side::kLeft)};
}

Results Lower(const v1::IsIn& step, const StepContext& context) {
  ASSIGN_OR_RETURN(const Value values, context.Find("values", step.values()));
  ASSIGN_OR_RETURN(Value candidates, context.FindArray("candidates", step.candidates()));
  Type type = Promote(values.type(), candidates.type());
  Value possible = context.graph().Bool(true);
  if (IsFloat(type) && !IsFloat(values.type()) && !IsFloat(candidates.type())) {
    // A signed integer beside a UINT64 equals none if it is negative.
    type = Type::kUint64;
    if (IsSigned(values.type())) possible = values >= 0;
    else candidates = Keep(candidates, candidates >= 0);
  }
  const Value sorted = SortKeys(Cast(candidates, type));
  const Value wanted = Cast(values, type);
  const Value place = Search(sorted, wanted, Side::kLeft);
  return Values{possible & (place < sorted.length()) & (Gather(sorted, place) == wanted)};
}

Results Lower(const v1::Merge& step, const StepContext& context) {
  ASSIGN_OR_RETURN(Table left, ReadSide(step.left(), context.Inside("left")));
  ASSIGN_OR_RETURN(Table right, ReadSide(step.right(), context.Inside("right")));
  if (left.size() != right.size()) {
    return context.field()
        .Member("right.values")
        .Invalid("has ", right.size() - 1, " arrays, but the left side has ", left.size() - 1);
  }
  for (size_t i = 0; i < left.size(); ++i) {
    const Type type = Promote(left[i].type(), right[i].type());
    left[i] = Cast(left[i], type);
    right[i] = Cast(right[i], type);
  }
  const auto unmatched = [](const Table& own, const Table& other) {
    return KeepRows(own, ~IsMatched(own, other));
  };
  switch (step.mode()) {
    case v1::Merge::MERGE:
      return Interleave(left, right, context);
    case v1::Merge::UNION:
      return Interleave(left, unmatched(right, left), context);
    case v1::Merge::INTERSECTION:
      return KeepRows(left, IsMatched(left, right));
    case v1::Merge::DIFFERENCE:
      return unmatched(left, right);
    case v1::Merge::SYMMETRIC_DIFFERENCE:
      return Interleave(unmatched(left, right), unmatched(right, left), context);
    default:
      return context.field().Member("mode").Invalid(static_cast<int>(step.mode()),
                                                    " is not a mode that this daemon knows");
  }
}

}  // namespace warpmill::plan
