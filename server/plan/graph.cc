#include "server/plan/graph.h"

#include "server/plan/fusion.h"

namespace warpmill::plan {
namespace {

using Kind = Node::Kind;

}  // namespace

Value Graph::Identity(Fold fold) {
  return Constant(fold.type, VisitFold(fold, []<class F>() -> uint64_t {
                    if constexpr (kernels::Element<typename F::Result>) {
                      return ToWord(F::Finish(F::Empty()));
                    } else {
                      return ToWord(F::Empty().element);
                    }
                  }));
}

Value Graph::NewBuffer(Type type, TermId length) {
  const TermId elements = length == kNoTerm ? Int(1).element() : length;
  buffers_.push_back({.width = Width(type), .length = elements, .capacity = elements});
  const TermId load = terms_.Add({.kind = length == kNoTerm ? Kind::kScalar : Kind::kColumn,
                                  .type = type,
                                  .payload = buffers_.size() - 1,
                                  .arguments = {Int(0).element(), kNoTerm, kNoTerm}});
  return {*this, load, length};
}

Instruction& Graph::Append(Primitive primitive, Value length, std::initializer_list<Value> inputs,
                           std::initializer_list<Value> outputs) {
  Instruction& added = instructions_.emplace_back(std::move(primitive), length.element());
  for (const Value input : inputs) added.inputs.push_back(input.element());
  for (const Value output : outputs) added.outputs.push_back(BufferOf(output));
  return added;
}

Value Graph::Input(Type type, std::span<const std::byte> bytes, Buffer::Home home, bool scalar) {
  const TermId length = scalar ? kNoTerm : Int(std::ssize(bytes) / Width(type)).element();
  // Only a client's BOOL can be other than 0 or 1.
  const Value loaded = NewBuffer(type == Type::kBool ? Type::kUint8 : type, length);
  buffers_.back().home = home;
  buffers_.back().input = bytes;
  return Cast(loaded, type);
}

std::span<const std::byte> Graph::Keep(std::vector<std::byte> bytes) {
  return kept_.emplace_back(std::move(bytes));
}

Value Graph::Gather(Value array, Value indices) {
  const Term load = terms_[Store(AsArray(array)).element()];
  const Value offset(*this, load.arguments[0]);
  const Value at = terms_.Known(offset.element()) == 0 ? indices : indices + offset;
  return ApplyTerm({.kind = Kind::kGather, .type = load.type, .payload = load.payload},
                   {at, offset + array.length()});
}

bool Graph::IsPlain(Value value) const {
  return terms_[value.element()].kind == (value.is_scalar() ? Kind::kScalar : Kind::kColumn);
}

Value Graph::Store(Value value) {
  if (IsPlain(value)) return value;
  const ArrayKey key{value.element(), value.length_term()};
  if (const auto at = stored_.find(key); at != stored_.end()) {
    return {*this, at->second, value.length_term()};
  }
  const Value stored = NewBuffer(value.type(), value.length_term());
  Append(Map{}, value.length(), {value}, {stored});
  stored_.emplace(key, stored.element());
  return stored;
}

BufferId Graph::StoreResult(Value value) {
  Value stored = Store(value);
  const Buffer& buffer = buffers_[BufferOf(stored)];
  const bool is_whole = buffer.length == stored.length().element() &&
                        terms_.Known(terms_[stored.element()].arguments[0]) == 0;
  if (!is_whole || buffer.home != Buffer::Home::kJob || buffer.is_result) {
    const Value copy = NewBuffer(value.type(), value.length_term());
    Append(Copy{value.type()}, value.length(), {stored}, {copy});
    stored = copy;
  }
  buffers_[BufferOf(stored)].is_result = true;
  return BufferOf(stored);
}

std::optional<Value> Graph::Unselect(Value array, Value filler) {
  const auto found = filters_.find(array.length_term());
  // A check would see the elements that the select drops.
  if (!fuse_ || found == filters_.end() || array.traits().checks) return std::nullopt;
  const Filter filter = found->second;

  bool possible = true;
  const TermId unselected = terms_.Rewrite(array.element(), [&](const Term& term) {
    if (term.kind != Kind::kColumn) {
      possible &= term.kind != Kind::kIndex;
      return terms_.Add(term);
    }
    const Buffer& buffer = buffers_[term.buffer()];
    possible &= buffer.selected != kNoTerm && buffer.length == array.length_term() &&
                terms_.Known(term.arguments[0]) == 0;
    if (!possible) return terms_.Add(term);
    return terms_.Add({.kind = Kind::kBitCast,
                       .type = term.type,
                       .arguments = {buffer.selected, kNoTerm, kNoTerm}});
  });
  if (!possible) return std::nullopt;
  const TermId filled = terms_.Add({.kind = Kind::kCall,
                                    .type = array.type(),
                                    .function = Function::kWhere,
                                    .arguments = {filter.mask, unselected, filler.element()}});
  if (!Fits(terms_, {&filled, 1})) return std::nullopt;
  return Value(*this, filled, filter.length);
}

Value Graph::Reduce(Value array, Fold fold) {
  array = Unselect(array, Cast(Identity(fold), array.type())).value_or(array);
  const Value result = NewBuffer(fold.type, kNoTerm);
  Append(plan::Reduce{{fold}}, array.length(), {array}, {result});
  return result;
}

Found Graph::Find(Value array, Fold fold) {
  const Found found{NewBuffer(Type::kInt64, kNoTerm), NewBuffer(fold.type, kNoTerm)};
  Append(plan::Reduce{{fold}}, array.length(), {array}, {found.index, found.element});
  return found;
}

Value Graph::Scan(Value array, const plan::Scan& scan, std::optional<Value> initial) {
  const TermId seed = initial ? Store(*initial).element() : kNoTerm;
  const Value result = NewBuffer(scan.fold.type, array.length().element());
  Append(scan, array.length(), {array}, {result}).initial = seed;
  return result;
}

Value Graph::Select(Value array, Value mask) {
  const Value length = array.length();
  const auto [at, is_new] = counts_.try_emplace({mask.element(), length.element()});
  if (is_new) at->second = terms_.AddSignal();
  const TermId count = at->second;
  if (is_new) {
    filters_[count] = {mask.element(), length.element()};
    // Runs only if the count is needed before any of the elements are.
    Append(plan::Select{}, length, {mask}, {}).count = count;
  }
  const Value result = NewBuffer(array.type(), count);
  buffers_.back().capacity = length.element();
  buffers_.back().selected = array.element();
  Append(plan::Select{}, length, {array, mask}, {result}).count = count;
  return result;
}

Sorted Graph::SortWith(plan::Sort::Payload payload, Value keys, std::optional<Value> values,
                       bool descending) {
  keys = Store(AsArray(keys));
  if (values) values = Store(values->WithLength(keys.length()));
  const plan::Sort sort{.key = keys.type() == Type::kBool ? Type::kUint8 : keys.type(),
                        .descending = descending,
                        .payload = payload,
                        .value = values ? UnsignedOfWidth(Width(values->type())) : Type{}};
  const Value sorted = NewBuffer(keys.type(), keys.length_term());
  if (payload == plan::Sort::Payload::kNone) {
    Append(sort, keys.length(), {keys}, {sorted});
    return {sorted, sorted};
  }
  const Value moved = NewBuffer(values ? values->type() : Type::kInt64, keys.length_term());
  Instruction& added = Append(sort, keys.length(), {keys}, {sorted, moved});
  if (values) added.inputs.push_back(values->element());
  return {sorted, moved};
}

Value Graph::Sort(Value keys, bool descending) {
  return SortWith(plan::Sort::Payload::kNone, keys, std::nullopt, descending).keys;
}

Sorted Graph::SortPairs(Value keys, Value values, bool descending) {
  return SortWith(plan::Sort::Payload::kValues, keys, values, descending);
}

Sorted Graph::Argsort(Value keys, bool descending) {
  return SortWith(plan::Sort::Payload::kIndices, keys, std::nullopt, descending);
}

void Graph::Fail(TermId check) {
  const Term& term = terms_[check];
  if (!status_.ok() || term.kind != Kind::kCheck) return;
  status_ = terms_.alarms()[term.payload].Raise(
      [&](TermId id) { return static_cast<int64_t>(terms_.Known(id).value_or(0)); });
}

}  // namespace warpmill::plan
