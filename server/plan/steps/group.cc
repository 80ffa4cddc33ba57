// Runs, GroupBy and Unique.

#include <ranges>

#include "base/status.h"
#include "server/plan/steps/reduction.h"
#include "server/plan/steps/row_sort.h"
#include "server/plan/steps/steps.h"
#include "server/plan/views.h"

namespace warpmill::plan {
namespace {

// The aggregates of a step, and the array of each.
class Aggregates {
 public:
  using Messages = google::protobuf::RepeatedPtrField<v1::Aggregate>;

  // An aggregate that reads no elements gets `placeholder` as its array. The first gives the step's
  // result number `first_result`.
  static absl::StatusOr<Aggregates> Read(const Messages& messages, Value placeholder,
                                         size_t first_result, const StepContext& context) {
    RETURN_IF_ERROR(context.CheckListed("aggregates", messages.size(), 0));
    Aggregates all;
    for (int i = 0; i < messages.size(); ++i) {
      const StepContext inner = context.Inside("aggregates", i);
      Value array = placeholder;
      if (!messages[i].array().empty() || messages[i].operator_() != v1::COUNT ||
          messages[i].skip_nan()) {
        ASSIGN_OR_RETURN(array, inner.Find("array", messages[i].array()));
      }
      ASSIGN_OR_RETURN(const Reduction reduction, Reduction::Of(messages[i], array.type(), inner));
      all.reductions_.push_back(reduction);
      all.arrays.push_back(array);
      all.wanted.push_back(context.Wants(first_result + i));
    }
    return all;
  }

  const Reduction& operator[](size_t i) const { return reductions_[i]; }

  // With `origins`, the arrays have been sorted, and that is where each element came from.
  Results Reduce(const Grouping& groups, std::optional<Value> origins, const Field& field) const {
    Values results;
    for (size_t i = 0; i < arrays.size(); ++i) {
      if (!wanted[i]) {
        results.push_back(arrays[i]);
        continue;
      }
      ASSIGN_OR_RETURN(const Folded folded,
                       reductions_[i].Reduce(arrays[i], &groups,
                                             field.Member("aggregates", static_cast<int>(i))));
      Value result = reductions_[i].gives_index() ? *folded.index : folded.element;
      if (reductions_[i].gives_index() && origins) {
        result = Where(result < 0, result, Gather(*origins, result));
      }
      results.push_back(result);
    }
    return results;
  }

  Values arrays;
  std::vector<bool> wanted;

 private:
  std::vector<Reduction> reductions_;
};

Results GroupBySorting(Values keys, Aggregates aggregates, const Field& field) {
  RowSort sort{.columns = keys};
  for (const Value key : keys) sort.keys.push_back({key});
  std::vector<size_t> moving;
  for (size_t i = 0; i < aggregates.arrays.size(); ++i) {
    if (!aggregates.wanted[i] || !aggregates[i].reads_elements()) continue;
    moving.push_back(i);
    sort.columns.push_back(aggregates.arrays[i]);
    sort.wants_indices |= aggregates[i].gives_index();
  }
  const RowSort::Outcome sorted = sort.Run();
  auto next = sorted.columns.begin();
  for (Value& key : keys) key = Reusable(*next++);
  for (const size_t i : moving) aggregates.arrays[i] = *next++;

  const Segments groups = Segments::OfRuns(keys, /*nans_tie=*/true);
  const Values firsts = KeepRows(keys, groups.heads());
  ASSIGN_OR_RETURN(const Values reduced, aggregates.Reduce(groups, sorted.indices, field));
  return Join({firsts, reduced});
}

class InTable final : public Grouping {
 public:
  explicit InTable(GroupTable& table) : table_(table) {}
  Folded Reduce(Value array, Fold fold) const override { return table_.Reduce(array, fold); }
  Value Lengths() const override { return table_.Count(); }

 private:
  GroupTable& table_;
};

// Arrays that are empty if the keys turn out to be many, or no arrays if a table is of no use.
Results GroupInTable(Values keys, const Aggregates& aggregates, const Field& field) {
  Word word(sizeof(uint64_t));
  for (const Value key : keys | std::views::reverse) {
    // Floats that tie can differ, and a table does not know which came first.
    if (IsFloat(key.type()) || !word.TryAdd({key})) return Values{};
  }
  constexpr uint64_t kSortedAtOnce = 8192;
  if (IsKnownWithin(keys[0], kSortedAtOnce)) return Values{};

  GroupTable table(word.Codes(/*tied=*/false));
  ASSIGN_OR_RETURN(const Values reduced, aggregates.Reduce(InTable(table), std::nullopt, field));
  const std::optional<Value> codes = table.Close();
  if (!codes) return Values{};
  for (Value& key : keys) key = *word.Decode(key, *codes);
  return Join({keys, reduced});
}

// The runs of two or more rows, without writing anything for the others. Their first and last rows
// are those that equal just one of their neighbours, and these come in turns.
Values LongRuns(const Values& keys, const Values& values, Value heads) {
  Graph& graph = heads.graph();
  // Whether the last row ends such a run follows from the others.
  const Value rows = Maximum(heads.length() - 1, graph.Int(0));
  Value goes_on = graph.Bool(true);
  for (const Value key : keys) goes_on = goes_on & (key == Neighbour(key, 1));
  Values columns = Join({keys, values, {IndicesOf(heads)}});
  for (Value& column : columns) column = Stretch(column, graph.Int(0), rows);
  const Spans spans = FindSpans(columns, Stretch(heads == goes_on, graph.Int(0), rows));
  return Join({spans.firsts, {spans.lengths}});
}

// Takes `ranks`, which lie below their length, back to the `origins` that a sort gave.
Value Unsort(Value ranks, Value origins) {
  // Past the cache, a GPU sorts by the origins in less time than it takes to store at each.
  constexpr uint64_t kLongestStored = 1 << 23;
  if (IsKnownWithin(origins, kLongestStored) || !IsKnownWithin(origins, UINT32_MAX)) {
    return StoreAt(origins, ranks, origins.length());
  }
  return Cast(
      SortPairs(Cast(origins, Type::kUint32), Cast(ranks, Type::kUint32), {.keys_are_places = true})
          .payload,
      Type::kInt64);
}

}  // namespace

Results Lower(const v1::Runs& step, const StepContext& context) {
  ASSIGN_OR_RETURN(Values keys, context.FindSome("keys", step.keys()));
  ASSIGN_OR_RETURN(Values values, context.FindAll("values", step.values()));
  ASSIGN_OR_RETURN(Aggregates aggregates, Aggregates::Read(step.aggregates(), keys[0],
                                                           keys.size() + values.size(), context));
  context.Broadcast(keys, values, aggregates.arrays);
  for (Value& key : keys) key = Reusable(key);

  const Segments runs = Segments::OfRuns(keys);
  if (step.non_trivial() && aggregates.arrays.empty()) return LongRuns(keys, values, runs.heads());
  const Values firsts = KeepRows(Join({keys, values}), runs.heads());
  ASSIGN_OR_RETURN(const Values reduced, aggregates.Reduce(runs, std::nullopt, context.field()));
  const Values results = Join({firsts, reduced, {runs.starts(), runs.Lengths()}});
  return step.non_trivial() ? KeepRows(results, results.back() > 1) : results;
}

Results Lower(const v1::GroupBy& step, const StepContext& context) {
  ASSIGN_OR_RETURN(Values keys, context.FindSome("keys", step.keys()));
  ASSIGN_OR_RETURN(Aggregates aggregates,
                   Aggregates::Read(step.aggregates(), keys[0], keys.size(), context));
  context.Broadcast(keys, aggregates.arrays);
  ASSIGN_OR_RETURN(const Values few, GroupInTable(keys, aggregates, context.field()));
  if (few.empty()) return GroupBySorting(keys, aggregates, context.field());

  // If the table holds the answer, there are no rows left to sort.
  const Value is_few = few[0].length() > 0;
  const Value left = Where(is_few, context.graph().Int(0), keys[0].length());
  for (Value& key : keys) key = key.WithLength(left);
  for (Value& array : aggregates.arrays) array = array.WithLength(left);
  ASSIGN_OR_RETURN(Values results, GroupBySorting(keys, aggregates, context.field()));
  const Value i = Indices(few[0].length() + results[0].length());
  for (size_t k = 0; k < results.size(); ++k) {
    if (context.Wants(k)) results[k] = Where(is_few, Gather(few[k], i), Gather(results[k], i));
  }
  return results;
}

Results Lower(const v1::Unique& step, const StepContext& context) {
  ASSIGN_OR_RETURN(const Value array, context.FindArray("array", step.array()));
  const RowSort::Outcome sorted = RowSort{.keys = {{array}},
                                          .columns = {array},
                                          .wants_indices = context.Wants(2) || context.Wants(3)}
                                      .Run();
  const Segments runs = Segments::OfRuns(sorted.columns);
  const Value origins = sorted.indices.value_or(IndicesOf(array));
  return Values{Keep(sorted.columns[0], runs.heads()), runs.Lengths(), Keep(origins, runs.heads()),
                Unsort(runs.Ids(), origins)};
}

}  // namespace warpmill::plan
