// The expressions of a whole plan, as one graph in which equal parts are the same node.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/plan/formula.h"

namespace warpmill::plan {

using TermId = int;
inline constexpr TermId kNoTerm = Node::kNone;
using TermList = absl::InlinedVector<TermId, 8>;

// A Node before it belongs to a formula. Its arguments have lower ids than it has.
//
//   kind        payload                      arguments
//   kConstant   its bits, or its signal
//   kCheck      its alarm                    value, condition
//   a load      buffer                       an offset on the host, then those of the Node
struct Term {
  Node::Kind kind;
  Type type;
  Function function{};
  bool is_signal = false;
  uint64_t payload = 0;
  std::array<TermId, 3> arguments = {kNoTerm, kNoTerm, kNoTerm};

  bool loads() const {
    return kind == Node::Kind::kColumn || kind == Node::Kind::kScalar ||
           kind == Node::Kind::kGather || kind == Node::Kind::kSearch;
  }
  int buffer() const { return static_cast<int>(payload); }

  WARPMILL_COMPARE_BY(Term, kind, type, function, is_signal, payload, arguments);
};

// What a failed check says. On the host, $0 and $1 stand for the values of `quoted`.
struct Alarm {
  std::string message;
  std::array<TermId, 2> quoted = {kNoTerm, kNoTerm};
  int signal = -1;  // For a check on the device.

  absl::Status Raise(absl::FunctionRef<int64_t(TermId)> value_of) const;
};

class Terms {
 public:
  // What follows from a term and everything under it.
  struct Traits {
    // The host works it out, from constants and signals, and hands it to a kernel as a constant.
    // Lengths and offsets are such terms.
    bool on_host = false;
    bool varies = false;   // With the index.
    bool checks = false;   // On the device.
    bool guarded = false;  // It holds a check, on the device or on the host.
    bool loads = false;
    bool costly = false;  // It searches, or reads at places that depend on the data.
    int weight = 1;       // Its nodes if none were shared, up to a cap.
  };

  const Term& operator[](TermId id) const { return entries_[id].term; }
  const Traits& traits(TermId id) const { return entries_[id].traits; }
  size_t size() const { return entries_.size(); }
  std::span<const Alarm> alarms() const { return alarms_; }
  int signal_count() const { return signal_count_; }

  // The bits of a term that is known while planning.
  std::optional<uint64_t> Known(TermId id) const;

  // The id of `term`, or of a simpler one that equals it.
  TermId Add(const Term& term);
  TermId AddConstant(Type type, uint64_t bits);
  TermId AddSignal();
  // Checks on the device that are added after this are distinct from all before, so that a fault
  // never names a step that did not run.
  void BeginStep() { ++step_; }
  // Alarms that a primitive raises itself. Gives the first of their signals, which are consecutive.
  TermId AddAlarms(std::span<const std::string> messages);
  // `alarm` is called only if the check is new and not known to pass.
  TermId AddCheck(TermId value, TermId condition, absl::FunctionRef<Alarm()> alarm);

  // The terms reachable from `roots` through those that `enter` accepts, arguments first.
  TermList Under(std::span<const TermId> roots, absl::FunctionRef<bool(TermId)> enter) const;
  // Those that a kernel computes: a term on the host is a leaf.
  TermList UnderOnDevice(std::span<const TermId> roots) const;

  // `root`, with each term that varies passed through `replace` after its arguments have been.
  TermId Rewrite(TermId root, absl::FunctionRef<TermId(const Term&)> replace);

 private:
  struct Entry {
    Term term;
    Traits traits;
  };

  Traits Derive(const Term& term) const;
  std::optional<TermId> Simplify(const Term& term, const Traits& traits);
  TermId Append(const Term& term, const Traits& traits);

  std::vector<Entry> entries_;
  absl::flat_hash_map<Term, TermId> ids_;
  std::vector<Alarm> alarms_;
  int signal_count_ = 0;
  int step_ = 0;
};

// Works out terms on the host, each once.
class Evaluator {
 public:
  using Memo = absl::flat_hash_map<TermId, uint64_t>;

  // `values` may come from earlier stages of the same run.
  Evaluator(const Terms& terms, std::span<const int64_t> signals, Memo& values)
      : terms_(terms), signals_(signals), values_(values) {}

  // Zero once a check has failed, since the value may then be of any size.
  int64_t operator()(TermId id);
  const absl::Status& status() const { return status_; }

 private:
  uint64_t Step(const Term& term);

  const Terms& terms_;
  std::span<const int64_t> signals_;
  Memo& values_;
  absl::Status status_;
};

}  // namespace warpmill::plan
