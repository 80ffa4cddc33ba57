#include "server/plan/terms.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/substitute.h"

namespace warpmill::plan {
namespace {

using Kind = Node::Kind;
using Words = std::array<uint64_t, 3>;

constexpr int kMaxWeight = 1 << 20;

// Lengths need no more, and each further type would be compiled into Apply() for every function.
bool HostCalculatesIn(Type type) {
  return type == Type::kInt64 || type == Type::kFloat64 || type == Type::kBool;
}

template <class T>
uint64_t Apply(Function function, const Words& x) {
  return VisitFunction(function, [&]<class F>(F f) -> uint64_t {
    if constexpr (std::is_invocable_v<F, T>) {
      return ToWord(f(FromWord<T>(x[0])));
    } else if constexpr (std::is_invocable_v<F, T, T>) {
      return ToWord(f(FromWord<T>(x[0]), FromWord<T>(x[1])));
    } else if constexpr (std::is_invocable_v<F, bool, T, T>) {
      return ToWord(f(x[0] != 0, FromWord<T>(x[1]), FromWord<T>(x[2])));
    } else {
      std::unreachable();
    }
  });
}

// The bits of a call or a cast on the host, from those of its arguments.
uint64_t Calculate(const Terms& terms, const Term& term, const Words& x) {
  if (term.kind == Kind::kBitCast) return x[0];
  const Type from = terms[term.arguments[term.function == Function::kWhere ? 1 : 0]].type;
  if (term.kind == Kind::kCall) {
    if (from == Type::kBool) return Apply<bool>(term.function, x);
    return IsFloat(from) ? Apply<double>(term.function, x) : Apply<int64_t>(term.function, x);
  }
  return VisitType(from, [&]<class From> {
    return VisitType(term.type,
                     [&]<class To> { return ToWord(kernels::Convert<To>(FromWord<From>(x[0]))); });
  });
}

}  // namespace

absl::Status Alarm::Raise(absl::FunctionRef<int64_t(TermId)> value_of) const {
  const auto quote = [&](TermId id) { return id == kNoTerm ? 0 : value_of(id); };
  return absl::InvalidArgumentError(absl::Substitute(message, quote(quoted[0]), quote(quoted[1])));
}

std::optional<uint64_t> Terms::Known(TermId id) const {
  const Term& term = (*this)[id];
  if (term.kind != Kind::kConstant || term.is_signal) return std::nullopt;
  return term.payload;
}

Terms::Traits Terms::Derive(const Term& term) const {
  Traits derived{.on_host = term.kind != Kind::kIndex && !term.loads(),
                 .varies = term.kind == Kind::kIndex || term.kind == Kind::kColumn,
                 .loads = term.kind == Kind::kColumn || term.kind == Kind::kGather};
  if (term.kind == Kind::kGather || term.kind == Kind::kSearch) {
    const Traits& place = traits(term.arguments[1]);
    derived.costly = place.varies && (place.loads || term.kind == Kind::kSearch);
  }
  for (const TermId id : term.arguments) {
    if (id == kNoTerm) break;
    const Traits& argument = traits(id);
    derived.on_host &= argument.on_host;
    if (term.kind == Kind::kCall) derived.on_host &= HostCalculatesIn((*this)[id].type);
    derived.varies |= argument.varies;
    derived.checks |= argument.checks;
    derived.guarded |= argument.guarded;
    derived.loads |= argument.loads;
    derived.costly |= argument.costly;
    derived.weight = std::min(derived.weight + argument.weight, kMaxWeight);
  }
  derived.guarded |= term.kind == Kind::kCheck;
  if (derived.on_host) derived.weight = 1;
  else derived.checks |= term.kind == Kind::kCheck;
  return derived;
}

// No rule here may look at the value of a constant beside an array, or changing that constant would
// change the kernel.
std::optional<TermId> Terms::Simplify(const Term& term, const Traits& traits) {
  if (term.kind == Kind::kCast || term.kind == Kind::kBitCast) {
    Term source = (*this)[term.arguments[0]];
    if (source.type == term.type) return term.arguments[0];
    const bool same_bits =
        term.kind == Kind::kBitCast ||
        (IsInteger(source.type) && IsInteger(term.type) && Width(source.type) == Width(term.type));
    if (same_bits && source.loads() && source.kind != Kind::kSearch) {
      source.type = term.type;
      return Add(source);
    }
  }
  if (!traits.on_host || term.kind == Kind::kConstant) return std::nullopt;
  Words words{};
  for (size_t i = 0; i < words.size() && term.arguments[i] != kNoTerm; ++i) {
    const std::optional<uint64_t> known = Known(term.arguments[i]);
    if (!known) return std::nullopt;
    words[i] = *known;
  }
  if (term.kind == Kind::kCheck) return std::nullopt;
  return AddConstant(term.type, Calculate(*this, term, words));
}

TermId Terms::Append(const Term& term, const Traits& traits) {
  entries_.push_back({term, traits});
  return static_cast<TermId>(entries_.size() - 1);
}

TermId Terms::Add(const Term& term) {
  const Traits traits = Derive(term);
  if (const std::optional<TermId> simpler = Simplify(term, traits)) return *simpler;
  const auto [at, is_new] = ids_.try_emplace(term);
  if (is_new) at->second = Append(term, traits);
  return at->second;
}

TermId Terms::AddConstant(Type type, uint64_t bits) {
  return Add({.kind = Kind::kConstant, .type = type, .payload = bits});
}

TermId Terms::AddSignal() {
  return Add({.kind = Kind::kConstant,
              .type = Type::kInt64,
              .is_signal = true,
              .payload = static_cast<uint64_t>(signal_count_++)});
}

TermId Terms::AddAlarms(std::span<const std::string> messages) {
  TermList signals;
  for (const std::string& message : messages) {
    alarms_.push_back({.message = message, .signal = signal_count_});
    signals.push_back(AddSignal());
  }
  return signals.front();
}

TermId Terms::AddCheck(TermId value, TermId condition, absl::FunctionRef<Alarm()> alarm) {
  if (Known(condition) == 1) return value;
  Term term{
      .kind = Kind::kCheck, .type = (*this)[value].type, .arguments = {value, condition, kNoTerm}};
  const Traits traits = Derive(term);
  // Checks are looked up by a payload that no alarm has.
  term.payload = ~static_cast<uint64_t>(traits.on_host ? 0 : step_);
  const auto [at, is_new] = ids_.try_emplace(term);
  if (!is_new) return at->second;
  term.payload = alarms_.size();
  alarms_.push_back(alarm());
  if (!traits.on_host) alarms_.back().signal = signal_count_++;
  return at->second = Append(term, traits);
}

TermList Terms::Under(std::span<const TermId> roots, absl::FunctionRef<bool(TermId)> enter) const {
  TermList found;
  absl::flat_hash_set<TermId> seen;
  const auto reach = [&](TermId id) {
    if (id == kNoTerm) return;
    // A short list is quicker to search than a set is to allocate.
    constexpr size_t kShort = 32;
    if (found.size() == kShort && seen.empty()) seen.insert(found.begin(), found.end());
    const bool is_new =
        seen.empty() ? std::ranges::find(found, id) == found.end() : seen.insert(id).second;
    if (is_new) found.push_back(id);
  };
  std::ranges::for_each(roots, reach);
  for (size_t next = 0; next < found.size(); ++next) {
    if (enter(found[next])) std::ranges::for_each((*this)[found[next]].arguments, reach);
  }
  std::ranges::sort(found);
  return found;
}

TermList Terms::UnderOnDevice(std::span<const TermId> roots) const {
  return Under(roots, [&](TermId id) { return !traits(id).on_host; });
}

TermId Terms::Rewrite(TermId root, absl::FunctionRef<TermId(const Term&)> replace) {
  absl::flat_hash_map<TermId, TermId> rewritten;
  const auto lookup = [&](TermId id) {
    const auto at = rewritten.find(id);
    return at == rewritten.end() ? id : at->second;
  };
  for (const TermId id : Under({&root, 1}, [&](TermId id) { return traits(id).varies; })) {
    if (!traits(id).varies) continue;
    Term term = (*this)[id];
    std::ranges::transform(term.arguments, term.arguments.begin(), lookup);
    rewritten[id] = replace(term);
  }
  return lookup(root);
}

int64_t Evaluator::operator()(TermId id) {
  if (const std::optional<uint64_t> known = terms_.Known(id)) return static_cast<int64_t>(*known);
  for (const TermId next : terms_.Under({&id, 1}, [&](TermId t) { return !values_.contains(t); })) {
    if (values_.contains(next)) continue;
    const uint64_t value = Step(terms_[next]);
    values_.emplace(next, value);
  }
  return status_.ok() ? static_cast<int64_t>(values_.at(id)) : 0;
}

uint64_t Evaluator::Step(const Term& term) {
  if (term.kind == Kind::kConstant) return term.is_signal ? signals_[term.payload] : term.payload;
  Words words{};
  for (size_t i = 0; i < words.size() && term.arguments[i] != kNoTerm; ++i) {
    words[i] = values_.at(term.arguments[i]);
  }
  if (term.kind != Kind::kCheck) return Calculate(terms_, term, words);
  if (words[1] == 0 && status_.ok()) status_ = terms_.alarms()[term.payload].Raise(*this);
  return words[0];
}

}  // namespace warpmill::plan
