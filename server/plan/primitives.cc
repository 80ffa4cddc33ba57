#include "server/plan/primitives.h"

#include "server/plan/fusion.h"
#include "server/plan/graph.h"
#include "server/plan/views.h"

namespace warpmill::plan {
namespace {

using Kind = Node::Kind;

constexpr Fold kCountFold{Fold::Kind::kCount, Type::kInt64};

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

Graph::Outputs AppendSelect(Select select, Value array, Value mask, const Graph::Outputs& outputs) {
  Graph& graph = mask.graph();
  return graph.Append(std::move(select), mask.length(), {array, mask}, outputs,
                      {.count = graph.CountOf(mask).element()});
}

// The outputs of a fold, made by `make(type)`, and what they stand for.
Graph::Outputs OutputsFor(Fold fold, absl::FunctionRef<Value(Type)> make) {
  if (fold.finds()) return {make(Type::kInt64), make(fold.type)};
  return {make(fold.type)};
}

Folded AsFolded(const Graph::Outputs& outputs) {
  return {outputs.back(), outputs.size() == 2 ? std::optional(outputs[0]) : std::nullopt};
}

Value ScatterTo(Scatter::Mode mode, Type type, Value size, std::initializer_list<Value> inputs) {
  Graph& graph = size.graph();
  return graph.Append(Scatter{mode}, inputs.begin()->length(), inputs,
                      {graph.NewBuffer(type, size)}, {.size = size.element()})[0];
}

Cuts CutsOf(const std::optional<Bounds>& bounds) {
  if (!bounds) return Cuts::kNone;
  if (bounds->value.is_scalar()) return Cuts::kEven;
  return bounds->value.type() == Type::kInt32 ? Cuts::kInt32 : Cuts::kInt64;
}

Extras ExtrasOf(const std::optional<Bounds>& bounds) {
  if (!bounds) return {};
  const Value value = bounds->value;
  if (value.is_scalar()) return {.size = value.element()};
  return {.aside = value.graph().Store(value).element(),
          .count = bounds->alarms,
          .size = (value.length() - 1).element()};
}

Sorted SortWith(Sort::Payload payload, Value keys, std::optional<Value> values,
                SortOptions options) {
  Graph& graph = keys.graph();
  keys = graph.Store(AsArray(keys));
  if (values) values = graph.Store(values->WithLength(keys.length()));
  const Sort sort{.key = keys.type() == Type::kBool ? Type::kUint8 : keys.type(),
                  .descending = options.descending,
                  .payload = payload,
                  .value = values ? UnsignedOfWidth(Width(values->type())) : Type{},
                  .cuts = CutsOf(options.bounds),
                  .keys_are_places = options.keys_are_places};
  const Extras extras = ExtrasOf(options.bounds);
  Graph::Outputs outputs = {graph.NewBuffer(keys.type(), keys.length())};
  if (payload != Sort::Payload::kNone) {
    outputs.push_back(graph.NewBuffer(values ? values->type() : Type::kInt64, keys.length()));
  }
  outputs = values ? graph.Append(sort, keys.length(), {keys, *values}, outputs, extras)
                   : graph.Append(sort, keys.length(), {keys}, outputs, extras);
  return {outputs.front(), outputs.back()};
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

Value Bounds::SegmentsIn(Value length) const {
  return value.is_scalar() ? (length - 1) / value + 1 : value.length() - 1;
}

Folded ReduceAll(Value array, Fold fold) {
  Graph& graph = array.graph();
  if (!fold.finds())
    array = Unselect(array, Cast(IdentityOf(graph, fold), array.type())).value_or(array);
  return AsFolded(graph.Append(Reduce{{fold}}, array.length(), {array},
                               OutputsFor(fold, [&](Type type) { return graph.NewBuffer(type); })));
}

Folded ReduceSegments(Value array, Fold fold, Bounds bounds) {
  Graph& graph = array.graph();
  const Value segments = bounds.SegmentsIn(array.length());
  const auto make = [&](Type type) { return graph.NewBuffer(type, segments); };
  Folded folded = AsFolded(graph.Append(Reduce{{fold}, CutsOf(bounds)}, array.length(), {array},
                                        OutputsFor(fold, make), ExtrasOf(bounds)));
  // Wrong offsets can leave any byte there, and kernels count on a BOOL being 0 or 1.
  if (fold.type == Type::kBool) {
    folded.element = Cast(BitCast(folded.element, Type::kUint8), Type::kBool);
  }
  return folded;
}

Folded ReduceRuns(Value array, Fold fold, Value heads) {
  const auto make = [&](Type type) {
    return NewSelected(type, heads.graph().CountOf(heads), heads);
  };
  return AsFolded(AppendSelect({{fold}}, array, heads, OutputsFor(fold, make)));
}

Value CountRuns(Value heads) {
  return ReduceRuns(heads.graph().Int(1).WithLength(heads.length()), kCountFold, heads).element;
}

GroupTable::GroupTable(Value keys)
    : keys_(keys), count_(keys.graph(), keys.graph().terms().AddSignal()) {}

Value GroupTable::NewOutput(Type type) const {
  Graph& graph = keys_.graph();
  const TermId capacity = Minimum(keys_.length(), graph.Int(Group::kMaxGroups)).element();
  const Value output = graph.NewBuffer(type, count_);
  graph.BufferOf(output).capacity = capacity;
  return output;
}

Folded GroupTable::Reduce(Value array, Fold fold) {
  for (const Entry& entry : entries_) {
    if (entry.array.element() == array.element() && entry.fold == fold) return entry.folded;
  }
  const Folded folded = AsFolded(OutputsFor(fold, [&](Type type) { return NewOutput(type); }));
  return entries_.emplace_back(array, fold, folded).folded;
}

Value GroupTable::Count() {
  return Reduce(keys_.graph().Int(1).WithLength(keys_.length()), kCountFold).element;
}

std::optional<Value> GroupTable::Close() {
  if (entries_.empty()) Count();
  if (std::ssize(entries_) >= Formula::kMaxResults) return std::nullopt;
  Group group;
  Graph::Inputs inputs;
  Graph::Outputs outputs;
  for (const auto& [array, fold, folded] : entries_) {
    group.folds.push_back(fold);
    inputs.push_back(array);
    if (folded.index) outputs.push_back(*folded.index);
    outputs.push_back(folded.element);
  }
  inputs.push_back(keys_);
  outputs.push_back(NewOutput(Type::kUint64));
  return keys_.graph()
      .Append(std::move(group), keys_.length(), inputs, outputs, {.count = count_.element()})
      .back();
}

Value CountAll(Value array) {
  Graph& graph = array.graph();
  const Value ones = graph.Bool(true).WithLength(array.length());
  if (!graph.fuse() || !graph.FilterOf(array.length())) return array.length();
  return ReduceAll(ones, {Fold::Kind::kSum, Type::kInt64}).element;
}

Value Prefix(Value array, const Scan& scan, std::optional<Value> initial,
             std::optional<Value> restarts) {
  Graph& graph = array.graph();
  const Extras extras{.aside = initial ? graph.Store(*initial).element() : kNoTerm};
  const Value result = graph.NewBuffer(scan.fold.type, array.length());
  return restarts ? graph.Append(scan, array.length(), {array, *restarts}, {result}, extras)[0]
                  : graph.Append(scan, array.length(), {array}, {result}, extras)[0];
}

Value PrefixSum(Value array, bool exclusive) {
  return Prefix(array, {{Fold::Kind::kSum, Type::kInt64}, exclusive});
}

Value Keep(Value array, Value mask) {
  Graph& graph = mask.graph();
  const Value kept = NewSelected(array.type(), graph.CountOf(mask), mask);
  graph.BufferOf(kept).selected = array.element();
  return AppendSelect({{std::nullopt}}, array, mask, {kept})[0];
}

std::vector<Value> KeepRows(std::vector<Value> columns, Value mask) {
  for (Value& column : columns) column = Keep(column, mask);
  return columns;
}

Parted Part(Value array, Value mask) {
  const Value count = mask.graph().CountOf(mask);
  const Graph::Outputs parts =
      AppendSelect({{std::nullopt}, Select::Mode::kPartition}, array, mask,
                   {NewSelected(array.type(), count, mask),
                    NewSelected(array.type(), mask.length() - count, mask)});
  return {parts[0], parts[1]};
}

Spans FindSpans(std::vector<Value> columns, Value ends) {
  Graph& graph = ends.graph();
  const auto of_each = [&](Value array, std::optional<Fold> fold) {
    const Value output = graph.NewBuffer(array.type(), (graph.CountOf(ends) + 1) / 2);
    const TermId capacity = ((ends.length() + 1) / 2).element();
    graph.BufferOf(output).capacity = capacity;
    return AppendSelect({{fold}, Select::Mode::kSpans}, array, ends, {output})[0];
  };
  for (Value& column : columns) column = of_each(column, std::nullopt);
  return {std::move(columns), of_each(graph.Int(1).WithLength(ends.length()), kCountFold)};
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

Value SortKeys(Value keys, SortOptions options) {
  return SortWith(Sort::Payload::kNone, keys, std::nullopt, options).keys;
}

Sorted SortPairs(Value keys, Value values, SortOptions options) {
  return SortWith(Sort::Payload::kValues, keys, values, options);
}

Sorted Argsort(Value keys, SortOptions options) {
  return SortWith(Sort::Payload::kIndices, keys, std::nullopt, options);
}

}  // namespace warpmill::plan
