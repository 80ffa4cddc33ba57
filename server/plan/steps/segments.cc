#include "server/plan/steps/segments.h"

#include <string>

#include "base/status.h"
#include "server/plan/views.h"

namespace warpmill::plan {
namespace {

// Dividing these is much quicker than flooring signed integers.
Value Unsigned(Value value) { return Cast(value, Type::kUint64); }

}  // namespace

absl::StatusOr<std::optional<Segments>> Segments::Read(const v1::Segments& segments, Value& array,
                                                       const StepContext& context) {
  if (!segments.has_keys()) array = AsArray(array);
  switch (segments.kind_case()) {
    case v1::Segments::kOffsets: {
      ASSIGN_OR_RETURN(Value offsets, context.FindArray("offsets", segments.offsets()));
      if (offsets.type() != Type::kInt32) {
        ASSIGN_OR_RETURN(offsets, context.AsInt64("offsets", offsets));
      }
      return OfOffsets(offsets, array.length(), context);
    }
    case v1::Segments::kLength: {
      ASSIGN_OR_RETURN(const Value each, context.AtLeast(1, "length", segments.length()));
      const Value length = array.length();
      array = array.WithLength(context.Require(length, length % each == 0, "length",
                                               "is $0, which does not divide the array's $1",
                                               {each, length}));
      return OfLength(each, array.length());
    }
    case v1::Segments::kKeys: {
      ASSIGN_OR_RETURN(Values keys,
                       context.Inside("keys").FindSome("arrays", segments.keys().arrays()));
      context.Broadcast(array, keys);
      return OfRuns(keys);
    }
    case v1::Segments::KIND_NOT_SET:
      break;
  }
  return context.field().Invalid("is empty; set one of offsets, length and keys");
}

// A sort or a reduction checks the offsets as it goes. For anything else, a pass of its own does.
Segments Segments::OfOffsets(Value offsets, Value length, const StepContext& context) {
  using enum kernels::Offsets::Rule;
  Graph& graph = context.graph();
  const Value entries = context.Require(offsets.length(), offsets.length() > 0, "offsets",
                                        "is empty, but must start at 0");
  offsets = Reusable(offsets.WithLength(entries));
  const Field field = context.field().Member("offsets");
  const std::string complaints[kRules] = {field.Say("must start at 0"),
                                          field.Say("must never decrease"),
                                          field.Say("must end at the array's length")};
  const Bounds bounds{offsets, graph.terms().AddAlarms(complaints)};

  const Value s = IndicesOf(offsets);
  const Value count = entries - 1;
  const Value wide = Cast(offsets, Type::kInt64);
  // As Offsets::BrokenBy().
  const Value holds[kRules] = {(s != 0) | (wide == 0),
                               (s == 0) | (Neighbour(offsets, -1) <= offsets),
                               (s != count) | (wide == length)};
  Value checked = wide;
  for (int rule = 0; rule < kRules; ++rule) {
    checked = Check(checked, holds[rule], [&] { return complaints[rule]; });
  }
  checked = graph.Store(checked);
  return {StoreAt(checked, graph.Bool(true), length), checked.WithLength(count), checked, bounds};
}

Segments Segments::OfLength(Value each, Value length) {
  const Value starts = Indices(length / each) * each;
  return {Unsigned(Indices(length)) % Unsigned(each) == 0, starts,
          Indices(starts.length() + 1) * each, Bounds{each}};
}

Segments Segments::OfRuns(const Values& keys, bool nans_tie) {
  const Value i = IndicesOf(keys[0]);
  Value heads = IsFirst(i);
  for (Value key : keys) {
    if (nans_tie && IsFloat(key.type())) key = Call(Function::kTiedAscending, {key});
    key = Reusable(key);
    heads = heads | (key != Neighbour(key, -1));
  }
  return {heads, Keep(i, heads)};
}

Value Segments::Lengths() const {
  if (!offsets_) return CountRuns(heads_);
  return Stretch(*offsets_, heads_.graph().Int(1), starts_.length()) - starts_;
}

Value Segments::Tails() const {
  return Neighbour(heads_, 1) | (IndicesOf(heads_) == heads_.length() - 1);
}

Value Segments::Ids() const {
  if (is_even()) return Cast(Unsigned(IndicesOf(heads_)) / Unsigned(bounds_->value), Type::kInt64);
  return PrefixSum(heads_) - 1;
}

Value Segments::OwnStarts() const {
  if (is_even()) return Ids() * bounds_->value;
  const Value i = IndicesOf(heads_);
  return Prefix(Where(heads_, i, i.Like(0)), {{Fold::Kind::kMax, Type::kInt64}});
}

Bounds Segments::ToBounds() const {
  if (bounds_) return *bounds_;
  const Value s = Indices(starts_.length() + 1);
  return {Where(s < starts_.length(), Gather(starts_, s), heads_.length())};
}

Folded Segments::Reduce(Value array, Fold fold) const {
  return bounds_ ? ReduceSegments(array, fold, *bounds_) : ReduceRuns(array, fold, heads_);
}

}  // namespace warpmill::plan
