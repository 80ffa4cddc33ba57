#include "server/plan/graph.h"

#include <algorithm>

#include "server/plan/fusion.h"

namespace warpmill::plan {

using Kind = Node::Kind;

Value Graph::NewBuffer(Type type, std::optional<Value> length) {
  const TermId elements = length.value_or(Int(1)).element();
  buffers_.push_back({.width = Width(type), .length = elements, .capacity = elements});
  const TermId load = terms_.Add({.kind = length ? Kind::kColumn : Kind::kScalar,
                                  .type = type,
                                  .payload = buffers_.size() - 1,
                                  .arguments = {Int(0).element(), kNoTerm, kNoTerm}});
  return {*this, load, length ? elements : kNoTerm};
}

Value Graph::NewBufferLike(Value value) {
  return value.is_scalar() ? NewBuffer(value.type()) : NewBuffer(value.type(), value.length());
}

Graph::Outputs Graph::Append(Primitive primitive, Value length, Inputs inputs,
                             const Outputs& outputs, Extras extras) {
  TermList roots(inputs.size());
  while (true) {
    std::ranges::transform(inputs, roots.begin(), &Value::element);
    if (Fits(terms_, roots)) break;
    StoreHeaviest({inputs.data(), inputs.size()});
  }
  // A copy is made precisely to have a second buffer.
  if (!Is<Copy>(primitive)) {
    const auto [at, is_new] =
        appended_.try_emplace({primitive, length.element(), roots, extras}, outputs);
    if (!is_new) return at->second;
  }
  Instruction& added =
      instructions_.emplace_back(extras, std::move(primitive), length.element(), std::move(roots));
  for (const Value output : outputs) added.outputs.push_back(terms_[output.element()].buffer());
  return outputs;
}

Value Graph::Input(const InputShape& shape) {
  // Only a client's BOOL can be other than 0 or 1.
  const Type stored = shape.type == Type::kBool ? Type::kUint8 : shape.type;
  const Value loaded = shape.scalar ? NewBuffer(stored) : NewBuffer(stored, Int(shape.length));
  buffers_.back().home = shape.home;
  return Cast(loaded, shape.type);
}

Value Graph::Store(Value value) {
  // A scalar that has been broadcast is no load of consecutive elements.
  const Kind plain = value.is_scalar() ? Kind::kScalar : Kind::kColumn;
  if (terms_[value.element()].kind == plain) return value;
  // The same element may have been stored both as a scalar and as an array of one.
  Term load = terms_[Append(Map{}, value.length(), {value}, {NewBufferLike(value)})[0].element()];
  load.kind = plain;
  return {*this, terms_.Add(load), value.length_term()};
}

void Graph::StoreHeaviest(std::span<Value> values) {
  Value& heaviest =
      *std::ranges::max_element(values, {}, [](Value v) { return v.traits().weight; });
  heaviest = Store(heaviest);
}

BufferId Graph::StoreResult(Value value) {
  Value stored = Store(value);
  const Buffer buffer = BufferOf(stored);
  const bool is_first = terms_.Known(terms_[stored.element()].arguments[0]) == 0;
  if (!is_first || buffer.home != Buffer::Home::kJob || buffer.is_result()) {
    const Value copy = NewBufferLike(value);
    Append(Copy{value.type()}, value.length(), {stored}, {copy});
    stored = copy;
  }
  const TermId length = stored.length().element();
  BufferOf(stored).wanted = length;
  return terms_[stored.element()].buffer();
}

Value Graph::OnHost(Value scalar) {
  if (scalar.traits().on_host) return scalar;
  const auto [at, is_new] = told_.try_emplace(scalar.element());
  if (is_new) {
    at->second = terms_.AddSignal();
    Append(Tell{}, Int(1), {scalar}, {}, {.count = at->second});
  }
  return {*this, at->second};
}

Value Graph::CountOf(Value mask) {
  const auto [at, is_new] = counts_.try_emplace({mask.element(), mask.length_term()});
  if (is_new) {
    at->second = terms_.AddSignal();
    filters_[at->second] = {mask.element(), mask.length_term()};
    // The selects that follow are merged into this one.
    Append(plan::Select{}, mask.length(), {mask}, {}, {.count = at->second});
  }
  return {*this, at->second};
}

std::optional<Graph::Filter> Graph::FilterOf(Value length) const {
  const auto found = filters_.find(length.element());
  return found == filters_.end() ? std::nullopt : std::optional(found->second);
}

void Graph::Fail(TermId check) {
  const Term& term = terms_[check];
  if (!status_.ok() || term.kind != Kind::kCheck) return;
  status_ = terms_.alarms()[term.payload].Raise(
      [&](TermId id) { return static_cast<int64_t>(terms_.Known(id).value_or(0)); });
}

}  // namespace warpmill::plan
