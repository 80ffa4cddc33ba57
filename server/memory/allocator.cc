#include "server/memory/allocator.h"

#include <optional>
#include <string_view>
#include <utility>

#include "absl/log/check.h"
#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace warpmill::memory {
namespace {

constexpr size_t kMaxCapacity = size_t{1} << 43;
// The addresses in each zone for one byte of capacity.
constexpr size_t kSpread = 4;

size_t WholePages(size_t size, size_t page_size) {
  return (size + page_size - 1) / page_size * page_size;
}

size_t ZoneSize(size_t capacity, size_t page_size) {
  return kSpread * WholePages(capacity, page_size);
}

size_t ReservedSize(size_t capacity, size_t page_size) {
  return AddressSpace::kZones * ZoneSize(capacity, page_size);
}

absl::Status NoRoom(size_t size, std::string_view reason) {
  return absl::ResourceExhaustedError(
      absl::StrCat("cannot allocate ", size, " bytes of device memory: ", reason,
                   "; release resident arrays, or try again when the device is less busy"));
}

}  // namespace

Block::Block(Block&& other) noexcept
    : allocator_(other.allocator_), bytes_(std::exchange(other.bytes_, {})) {}

Block& Block::operator=(Block&& other) noexcept {
  Block taken(std::move(other));
  std::swap(allocator_, taken.allocator_);
  std::swap(bytes_, taken.bytes_);
  return *this;
}

Block::~Block() { Shrink(0); }

void Block::Shrink(size_t size) {
  CHECK_LE(size, bytes_.size());
  const size_t kept = Allocator::Footprint(size);
  const size_t freed = Allocator::Footprint(bytes_.size()) - kept;
  if (freed > 0) allocator_->Free(bytes_.data() + kept, freed, nullptr);
  bytes_ = size > 0 ? bytes_.first(size) : std::span<std::byte>();
}

void Block::FreeOn(Stream& stream) {
  if (bytes_.empty()) return;
  allocator_->Free(bytes_.data(), Allocator::Footprint(bytes_.size()), &stream);
  bytes_ = {};
}

absl::StatusOr<std::unique_ptr<Allocator>> Allocator::Create(std::unique_ptr<Pages> pages,
                                                             size_t capacity,
                                                             std::chrono::milliseconds patience) {
  if (capacity < kAlignment || capacity > kMaxCapacity) {
    return absl::InvalidArgumentError(absl::StrCat("the device memory capacity is ", capacity,
                                                   " bytes; give one from ", kAlignment, " to ",
                                                   kMaxCapacity));
  }
  const size_t page_size = pages->page_size();
  CHECK_EQ(page_size % kAlignment, size_t{0});
  ASSIGN_OR_RETURN(std::byte* const base, pages->Reserve(ReservedSize(capacity, page_size)));
  return absl::WrapUnique(new Allocator(std::move(pages), base, page_size, capacity, patience));
}

// The budget has a page to spare because the last page of each zone is only partly used.
Allocator::Allocator(std::unique_ptr<Pages> pages, std::byte* base, size_t page_size,
                     size_t capacity, std::chrono::milliseconds patience)
    : base_(base),
      end_(base + ReservedSize(capacity, page_size)),
      capacity_(capacity / kAlignment * kAlignment),
      patience_(patience),
      space_(ZoneSize(capacity, page_size), page_size),
      table_(std::move(pages), base, ReservedSize(capacity, page_size),
             WholePages(capacity, page_size) + page_size) {}

Allocator::~Allocator() { CHECK_EQ(space_.used(), size_t{0}) << "a block outlives its allocator"; }

// A thread waits for others only when its own stream is settled, so no two wait for each other.
absl::StatusOr<Block> Allocator::Allocate(size_t size, Stream& stream) {
  if (size == 0) return Block();
  std::optional<std::chrono::steady_clock::time_point> deadline;
  while (true) {
    {
      const Lock lock(mutex_);
      if (size > capacity_ - space_.used()) {
        return NoRoom(size, absl::StrCat(space_.used(), " of ", capacity_, " are in use"));
      }
      const absl::StatusOr<Range> range = Place(Footprint(size), stream);
      if (range.ok()) return Block(this, {base_ + range->begin, size});
      if (!absl::IsResourceExhausted(range.status()) || space_.unsettled() == 0) {
        return range.status();
      }
      if (space_.unsettled(stream) == 0) {
        if (!deadline) deadline = std::chrono::steady_clock::now() + patience_;
        if (!AwaitSettle(*deadline)) return range.status();
        continue;
      }
    }
    RETURN_IF_ERROR(stream.Wait());
    Settle(stream);
  }
}

absl::StatusOr<Range> Allocator::Place(size_t footprint, const Stream& stream) {
  if (const std::optional<Range> range = space_.TakeUnsettled(footprint, stream)) return *range;

  // While another waits, a stream gives up what it cannot reuse before it takes more.
  const bool must_yield = waiters_ > 0 && space_.unsettled(stream) > 0;
  if (must_yield || footprint > capacity_ - space_.used() - space_.unsettled()) {
    return NoRoom(footprint, absl::StrCat("unfinished work still holds ", space_.unsettled()));
  }
  const std::optional<Range> range = space_.TakeIdle(footprint);
  if (!range) return NoRoom(footprint, "live arrays leave no gap that long");
  if (absl::Status status = table_.Back(*range, space_); !status.ok()) {
    space_.Free(*range);
    return status;
  }
  return *range;
}

bool Allocator::AwaitSettle(std::chrono::steady_clock::time_point deadline) {
  if (std::chrono::steady_clock::now() >= deadline) return false;
  ++waiters_;
  settled_.wait_until(mutex_, deadline);
  --waiters_;
  return true;
}

void Allocator::Free(std::byte* address, size_t footprint, const Stream* stream) {
  const Range range = {static_cast<size_t>(address - base_), footprint};
  const Lock lock(mutex_);
  if (stream != nullptr) space_.FreeOn(range, *stream);
  else space_.Free(range);
}

void Allocator::Settle(Stream& stream) {
  const Lock lock(mutex_);
  space_.Settle(stream);
  if (waiters_ > 0) settled_.notify_all();
}

void Allocator::Trim() {
  const Lock lock(mutex_);
  table_.DestroyIdle(space_);
}

Allocator::Usage Allocator::usage() const {
  const Lock lock(mutex_);
  return {.capacity = capacity_, .used = space_.used(), .held = table_.held()};
}

}  // namespace warpmill::memory
