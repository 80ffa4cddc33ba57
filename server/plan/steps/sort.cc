#include "base/status.h"
#include "server/plan/steps/steps.h"

namespace warpmill::plan {

Results Lower(const v1::Sort& sort, const StepContext& context) {
  if (sort.keys_size() != 1) {
    return context.field.Member("keys").Invalid("has ", sort.keys_size(), " keys, but takes one");
  }
  const Field key_field = context.field.Member("keys", 0);
  ASSIGN_OR_RETURN(Value keys, context.scope.Find(sort.keys(0).array(), key_field.Member("array")));
  ASSIGN_OR_RETURN(std::vector<Value> values, context.FindAll("values", sort.values()));
  std::vector<Value*> all = {&keys};
  for (Value& value : values) all.push_back(&value);
  context.Broadcast(all);

  // Results that nothing can name hold the keys as placeholders.
  std::vector<Value> results(values.size() + 2, keys);
  const int indices = static_cast<int>(values.size()) + 1;
  std::vector<int> payloads;
  for (int result = 1; result <= indices; ++result) {
    if (context.Wants(result)) payloads.push_back(result);
  }

  Graph& graph = context.graph();
  const bool descending = sort.keys(0).descending();
  if (payloads.empty()) {
    results[0] = graph.Sort(keys, descending);
  } else if (payloads.size() == 1 && payloads[0] != indices) {
    const Sorted sorted = graph.SortPairs(keys, values[payloads[0] - 1], descending);
    results[0] = sorted.keys;
    results[payloads[0]] = sorted.payload;
  } else {
    const Sorted sorted = graph.Argsort(keys, descending);
    results[0] = sorted.keys;
    for (const int result : payloads) {
      results[result] =
          result == indices ? sorted.payload : graph.Gather(values[result - 1], sorted.payload);
    }
  }
  return results;
}

}  // namespace warpmill::plan
