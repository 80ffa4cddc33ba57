// The primitives of operation.h, on values. Each appends an instruction to the values' graph. The
// arrays of one call have one length.
#pragma once

#include <optional>
#include <vector>

#include "server/plan/operation.h"
#include "server/plan/value.h"

namespace warpmill::plan {

// What a fold of nothing gives, as a scalar of its type.
Value IdentityOf(Graph& graph, Fold fold);

// The result of a fold, and for one that finds, the index too.
struct Folded {
  Value element;
  std::optional<Value> index;
};

// Where segments begin.
struct Bounds {
  // An array of INT32 or INT64 offsets; or, on the host, the length of every segment but the last.
  Value value;
  // For offsets that may be wrong, the first of the alarms for the rules of kernels::Offsets.
  TermId alarms = kNoTerm;

  Value SegmentsIn(Value length) const;
};

Folded ReduceAll(Value array, Fold fold);
Folded ReduceSegments(Value array, Fold fold, Bounds bounds);
// Folds each run that starts where `heads` is true, which it is at index 0.
Folded ReduceRuns(Value array, Fold fold, Value heads);
Value CountRuns(Value heads);

// Folds by key, for as long as there are few keys. Unlike the functions here, it gathers its folds
// first: no result may be used in an instruction before Close().
class GroupTable {
 public:
  // `keys` are UINT64.
  explicit GroupTable(Value keys);

  Folded Reduce(Value array, Fold fold);
  Value Count();
  // Appends the instruction, and gives the distinct keys, of which there are none if it gave up.
  // Gives nothing if there are more folds than it can have.
  std::optional<Value> Close();

 private:
  struct Entry {
    Value array;
    Fold fold;
    Folded folded;
  };

  Value NewOutput(Type type) const;

  Value keys_;
  Value count_;
  std::vector<Entry> entries_;
};

// The array's length, counted in the same pass as its reductions if it is a select's.
Value CountAll(Value array);

// With `restarts`, the scan starts again wherever that is true.
Value Prefix(Value array, const Scan& scan, std::optional<Value> initial = {},
             std::optional<Value> restarts = {});
// An INT64 scan of sums.
Value PrefixSum(Value array, bool exclusive = false);

Value Keep(Value array, Value mask);
std::vector<Value> KeepRows(std::vector<Value> columns, Value mask);

struct Parted {
  Value kept;
  Value others;
};
Parted Part(Value array, Value mask);

// See Select::Mode::kSpans.
struct Spans {
  std::vector<Value> firsts;
  Value lengths;
};
Spans FindSpans(std::vector<Value> columns, Value ends);

// Arrays of `size` elements, which is on the host; indices outside them are ignored.
Value CountAt(Value indices, Value size);
Value LatestAt(Value indices, Value size);
Value StoreAt(Value indices, Value values, Value size);

struct SortOptions {
  bool descending = false;
  std::optional<Bounds> bounds;
  bool keys_are_places = false;  // See Sort.
};
struct Sorted {
  Value keys;
  Value payload;
};
Value SortKeys(Value keys, SortOptions options = {});
Sorted SortPairs(Value keys, Value values, SortOptions options = {});
Sorted Argsort(Value keys, SortOptions options = {});

}  // namespace warpmill::plan
