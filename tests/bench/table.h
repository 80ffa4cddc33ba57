// Columns that own their memory, and the ways in which the peer's are brought into the form of
// warpmill's results. All of that is off the clock.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "tests/bench/column.h"
#include "tests/bench/peer.h"
#include "tests/bench/runtime.h"

namespace warpmill::bench {

class Table {
 public:
  Columns columns() const { return columns_; }

  // A column that holds anything.
  absl::Status Add(Type type, int length);

  // The last column is an int64 count. Drops it, and cuts the others to that length.
  absl::Status CutToCount();
  // The first column is a partition as CUB leaves it, and the second counts its first part. They
  // become the two parts, each in input order.
  absl::Status SplitPartition();
  // Every int32 column becomes an int64 one.
  absl::Status WidenInt32();
  // Of the first column, which holds no NaN.
  absl::Status SortDescending();

 private:
  std::vector<Column> columns_;
  std::vector<Memory> memory_;
};

}  // namespace warpmill::bench
