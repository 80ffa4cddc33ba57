#include "server/plan/primitives.h"

#include "server/plan/fusion.h"
#include "server/plan/graph.h"
#include "server/plan/views.h"

namespace warpmill::plan {
namespace {

using Kind = Node::Kind;

// For an array made of what a select keeps: the array before the select, with `filler` where the
// mask is false.
std::optional<Value> Unselect(Value array, Value filler) {
  Graph& graph = array.graph();
  Terms& terms = graph.terms();
  const std::optional<Graph::Filter> filter = graph.FilterOf(array.length());
  // A check would see the elements that the select drops, and a search would pay for them.
  if (!graph.fuse() || !filter || array.traits().checks || array.traits().costly) return {};

  bool possible = true;
  const TermId unselected = terms.Rewrite(array.element(), [&](const Term& term) {
    possible &= term.kind != Kind::kIndex;
    if (term.kind != Kind::kColumn) return terms.Add(term);
    const Buffer& buffer = graph.buffers()[term.buffer()];
    possible &= buffer.selected != kNoTerm && buffer.length == array.length_term() &&
                terms.Known(term.arguments[0]) == 0;
    if (!possible) return terms.Add(term);
    return terms.Add({.kind = Kind::kBitCast,
                      .type = term.type,
                      .arguments = {buffer.selected, kNoTerm, kNoTerm}});
  });
  if (!possible) return {};
  const TermId filled = terms.Add({.kind = Kind::kCall,
                                   .type = array.type(),
                                   .function = Function::kWhere,
                                   .arguments = {filter->mask, unselected, filler.element()}});
  if (!Fits(terms, filled)) return {};
  return Value(graph, filled, filter->length);
}

// An output of a select by `mask`.
Value NewSelected(Type type, Value length, Value mask) {
  const Value output = mask.graph().NewBuffer(type, length);
  mask.graph().BufferOf(output).capacity = mask.length_term();
  return output;
}

void AppendSelect(Select select, Value array, Value mask, std::initializer_list<Value> outputs) {
  Graph& graph = mask.graph();
  const Value count = graph.CountOf(mask);
  graph.Append(std::move(select), mask.length(), {array, mask}, outputs).count = count.element();
}

Value ScatterTo(Scatter::Mode mode, Type type, Value size, std::initializer_list<Value> inputs) {
  Graph& graph = size.graph();
  const Value output = graph.NewBuffer(type, size);
  graph.Append(Scatter{mode}, inputs.begin()->length(), inputs, {output}).size = size.element();
  return output;
}

Sorted SortWith(Sort::Payload payload, Value keys, std::optional<Value> values, bool descending) {
  Graph& graph = keys.graph();
  keys = graph.Store(AsArray(keys));
  if (values) values = graph.Store(values->WithLength(keys.length()));
  const Sort sort{.key = keys.type() == Type::kBool ? Type::kUint8 : keys.type(),
                  .descending = descending,
                  .payload = payload,
                  .value = values ? UnsignedOfWidth(Width(values->type())) : Type{}};
  const Value sorted = graph.NewBuffer(keys.type(), keys.length());
  if (payload == Sort::Payload::kNone) {
    graph.Append(sort, keys.length(), {keys}, {sorted});
    return {sorted, sorted};
  }
  const Value moved = graph.NewBuffer(values ? values->type() : Type::kInt64, keys.length());
  Instruction& added = graph.Append(sort, keys.length(), {keys}, {sorted, moved});
  if (values) added.inputs.push_back(values->element());
  return {sorted, moved};
}

}  // namespace

Value IdentityOf(Graph& graph, Fold fold) {
  return graph.Constant(fold.type, VisitFold(fold, []<class F>() -> uint64_t {
                          if constexpr (kernels::Element<typename F::Result>) {
                            return ToWord(F::Finish(F::Empty()));
                          } else {
                            return ToWord(F::Empty().element);
                          }
                        }));
}

Folded ReduceAll(Value array, Fold fold) {
  Graph& graph = array.graph();
  const Value element = graph.NewBuffer(fold.type);
  if (fold.finds()) {
    const Value index = graph.NewBuffer(Type::kInt64);
    graph.Append(Reduce{{fold}}, array.length(), {array}, {index, element});
    return {element, index};
  }
  array = Unselect(array, Cast(IdentityOf(graph, fold), array.type())).value_or(array);
  graph.Append(Reduce{{fold}}, array.length(), {array}, {element});
  return {element};
}

Folded ReduceRuns(Value array, Fold fold, Value heads, std::optional<Value> runs) {
  Graph& graph = heads.graph();
  const auto new_output = [&](Type type) {
    return runs ? graph.NewBuffer(type, *runs) : NewSelected(type, graph.CountOf(heads), heads);
  };
  const Value element = new_output(fold.type);
  if (fold.finds()) {
    const Value index = new_output(Type::kInt64);
    AppendSelect({{fold}}, array, heads, {index, element});
    return {element, index};
  }
  AppendSelect({{fold}}, array, heads, {element});
  return {element};
}

Value CountAll(Value array) {
  Graph& graph = array.graph();
  const Value ones = graph.Constant(Type::kBool, 1).WithLength(array.length());
  if (!graph.fuse() || !graph.FilterOf(array.length())) return array.length();
  return ReduceAll(ones, {Fold::Kind::kSum, Type::kInt64}).element;
}

Value Prefix(Value array, const Scan& scan, std::optional<Value> initial,
             std::optional<Value> restarts) {
  Graph& graph = array.graph();
  const TermId seed = initial ? graph.Store(*initial).element() : kNoTerm;
  const Value result = graph.NewBuffer(scan.fold.type, array.length());
  (restarts ? graph.Append(scan, array.length(), {array, *restarts}, {result})
            : graph.Append(scan, array.length(), {array}, {result}))
      .initial = seed;
  return result;
}

Value PrefixSum(Value array, bool exclusive) {
  return Prefix(array, {{Fold::Kind::kSum, Type::kInt64}, exclusive});
}

Value Keep(Value array, Value mask) {
  Graph& graph = mask.graph();
  const Value kept = NewSelected(array.type(), graph.CountOf(mask), mask);
  graph.BufferOf(kept).selected = array.element();
  AppendSelect({{std::nullopt}}, array, mask, {kept});
  return kept;
}

Parted Part(Value array, Value mask) {
  const Value count = mask.graph().CountOf(mask);
  const Parted parted{NewSelected(array.type(), count, mask),
                      NewSelected(array.type(), mask.length() - count, mask)};
  AppendSelect({{std::nullopt}, /*partition=*/true}, array, mask, {parted.kept, parted.others});
  return parted;
}

Value CountAt(Value indices, Value size) {
  return ScatterTo(Scatter::Mode::kCount, Type::kInt64, size, {indices});
}

Value LatestAt(Value indices, Value size) {
  return ScatterTo(Scatter::Mode::kLatest, Type::kInt64, size, {indices});
}

Value StoreAt(Value indices, Value values, Value size) {
  return ScatterTo(Scatter::Mode::kStore, values.type(), size, {indices, values});
}

Value SortKeys(Value keys, bool descending) {
  return SortWith(Sort::Payload::kNone, keys, std::nullopt, descending).keys;
}

Sorted SortPairs(Value keys, Value values, bool descending) {
  return SortWith(Sort::Payload::kValues, keys, values, descending);
}

Sorted Argsort(Value keys, bool descending) {
  return SortWith(Sort::Payload::kIndices, keys, std::nullopt, descending);
}

}  // namespace warpmill::plan
