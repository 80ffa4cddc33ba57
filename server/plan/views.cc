#include "server/plan/views.h"

#include "server/plan/fusion.h"
#include "server/plan/graph.h"

namespace warpmill::plan {
namespace {

using Kind = Node::Kind;

// A view that skipped some elements would hide the errors in them.
bool CanBeViewed(Value array) { return !array.traits().checks && !array.traits().costly; }

Value OffsetOf(Graph& graph, const Term& load) { return {graph, load.arguments[0]}; }

// The load of kind `kind` from the buffer of a stored array.
Value LoadFrom(Value stored, Term term, Value where) {
  const Term column = stored.graph().terms()[stored.element()];
  term.payload = column.payload;
  return ApplyTerm(term, {OffsetOf(stored.graph(), column), where, stored.length()});
}

}  // namespace

Value Indices(Value length) {
  Graph& graph = length.graph();
  return {graph, graph.terms().Add({.kind = Kind::kIndex, .type = Type::kInt64}), length.element()};
}

Value Reusable(Value array) {
  constexpr int kCheapWeight = 8;
  const bool cheap = CanBeViewed(array) && array.traits().weight <= kCheapWeight;
  return cheap ? array : array.graph().Store(array);
}

Value Stretch(Value array, Value start, Value length) {
  Graph& graph = array.graph();
  Terms& terms = graph.terms();
  array = AsArray(array);
  if (!CanBeViewed(array)) array = graph.Store(array);
  if (start.known() == 0) return array.WithLength(length);

  const TermId moved = terms.Rewrite(array.element(), [&](Term term) {
    if (term.kind == Kind::kIndex) return (Indices(length) + start).element();
    if (term.kind == Kind::kColumn) term.arguments[0] = (OffsetOf(graph, term) + start).element();
    return terms.Add(term);
  });
  if (!Fits(terms, moved)) return Stretch(graph.Store(array), start, length);
  return {graph, moved, length.element()};
}

Value Gather(Value array, Value indices) {
  Graph& graph = array.graph();
  Terms& terms = graph.terms();
  array = Reusable(AsArray(array));
  // The indices must be computed even if the elements do not depend on them.
  if (!array.traits().varies && indices.traits().guarded) array = graph.Store(array);

  const TermId moved = terms.Rewrite(array.element(), [&](Term term) {
    if (term.kind == Kind::kIndex) return indices.element();
    if (term.kind == Kind::kColumn) {
      term.kind = Kind::kGather;
      term.arguments = {term.arguments[0], indices.element(), array.length_term()};
    }
    return terms.Add(term);
  });
  if (Fits(terms, moved)) return {graph, moved, indices.length_term()};
  return LoadFrom(graph.Store(array), {.kind = Kind::kGather, .type = array.type()}, indices);
}

Value Search(Value sorted, Value values, Side side) {
  const Type type = sorted.type() == Type::kBool ? Type::kUint8 : sorted.type();
  return LoadFrom(sorted.graph().Store(AsArray(sorted)),
                  {.kind = Kind::kSearch,
                   .type = Type::kInt64,
                   .function = side == Side::kLeft ? Function::kLess : Function::kLessEqual},
                  Cast(values, type));
}

}  // namespace warpmill::plan
