#include "tests/bench/table.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>

#include "absl/status/statusor.h"
#include "base/status.h"
#include "tests/bench/data.h"

namespace warpmill::bench {
namespace {

absl::StatusOr<int> ReadCount(Column column) {
  int64_t count = 0;
  RETURN_IF_ERROR(Copy(&count, column.data, sizeof count));
  return static_cast<int>(count);
}

}  // namespace

absl::Status Table::Add(Type type, int length) {
  Column column = {type, length};
  ASSIGN_OR_RETURN(Memory owner, AllocateDevice(column.bytes()));
  column.data = owner.get();
  columns_.push_back(column);
  memory_.push_back(std::move(owner));
  return absl::OkStatus();
}

absl::Status Table::CutToCount() {
  ASSIGN_OR_RETURN(const int count, ReadCount(columns_.back()));
  columns_.pop_back();
  for (Column& column : columns_) column.length = count;
  return absl::OkStatus();
}

absl::Status Table::SplitPartition() {
  ASSIGN_OR_RETURN(const int count, ReadCount(columns_[1]));
  const Column all = columns_[0];
  const Column kept = {all.type, count, all.data};
  const Column others = {all.type, all.length - count, all.as<std::byte>() + kept.bytes()};
  columns_ = {kept, others};
  return FromCuda(Reverse(others));
}

absl::Status Table::WidenInt32() {
  for (const Column column : std::exchange(columns_, {})) {
    if (column.type == Type::kI32) {
      RETURN_IF_ERROR(Add(Type::kI64, column.length));
      RETURN_IF_ERROR(FromCuda(Widen(column, columns_.back())));
    } else {
      columns_.push_back(column);
    }
  }
  return absl::OkStatus();
}

absl::Status Table::SortDescending() {
  const Column column = columns_[0];
  return VisitType(column.type, [&]<class T>() -> absl::Status {
    std::vector<T> elements(column.length);
    RETURN_IF_ERROR(Copy(elements.data(), column.data, column.bytes()));
    std::ranges::sort(elements, std::greater());
    return Copy(column.data, elements.data(), column.bytes());
  });
}

}  // namespace warpmill::bench
