// Where a job's results go: the rules of `Output` in plan.proto.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "absl/container/inlined_vector.h"
#include "server/plan/program.h"

namespace warpmill::engine {

// It only decides, and touches none of the memory. A lent extent as large as the results, each
// padded to kLentAlignment, always holds them all.
class Placement {
 public:
  // The inline results of a reply total at most this, with a number counting as 8 bytes.
  static constexpr size_t kMaxInlineBytes = size_t{1} << 20;

  struct Spot {
    enum class Kind : uint8_t {
      kInline,
      kResident,
      kShared,   // To be copied to `address`.
      kWritten,  // Its launch wrote it at `address`.
    };
    Kind kind = Kind::kResident;
    std::byte* address = nullptr;
  };

  // `lent` has no address if nothing was lent.
  Placement(std::span<const plan::Result> results, std::span<std::byte> lent);

  // Where a launch that writes at most `bound` bytes of a result may put them itself, if anywhere.
  std::optional<std::byte*> ClaimDirect(size_t result, size_t bound);

  // Places all results, now that their lengths are known. Called once, and last.
  std::span<const Spot> Decide(std::span<const int64_t> lengths);

 private:
  std::optional<std::byte*> TakeShared(const plan::Result& result, size_t size);
  void ReclaimUnwritten(std::span<const int64_t> lengths);

  const std::span<const plan::Result> results_;
  const std::span<std::byte> lent_;
  absl::InlinedVector<Spot, 4> spots_;
  size_t taken_ = 0;         // Of the lent extent, from its start. A multiple of kLentAlignment.
  ptrdiff_t unclaimed_;      // The results that want a part of it and have none yet.
  bool open_ended_ = false;  // The last part taken is for a result that may not fill it.
};

}  // namespace warpmill::engine
