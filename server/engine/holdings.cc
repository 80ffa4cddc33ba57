#include "server/engine/holdings.h"

#include <algorithm>
#include <utility>

#include "base/status.h"

namespace warpmill::engine {
namespace {

absl::Status NoWorkspace() {
  return absl::InvalidArgumentError("a handle means nothing outside a workspace; set `workspace`");
}

}  // namespace

absl::StatusOr<std::span<std::byte>> Holdings::FindRegion(uint64_t handle) {
  if (workspace_ == nullptr) return NoWorkspace();
  ASSIGN_OR_RETURN(auto region, workspace_->FindRegion(handle));
  return regions_.emplace_back(std::move(region))->bytes();
}

absl::StatusOr<plan::Catalog::Resident> Holdings::FindResident(uint64_t handle) {
  if (workspace_ == nullptr) return NoWorkspace();
  ASSIGN_OR_RETURN(auto found, workspace_->FindResident(handle));
  const engine::Resident& array = *arrays_.emplace_back(std::move(found));
  return Resident{array.type(), array.bytes()};
}

absl::Status Holdings::ExcludeUploads(const Interrupt& interrupt) {
  if (!uses_.empty()) return absl::OkStatus();
  // Once each and by address: otherwise a job could wait behind an upload that waits for the job.
  std::ranges::sort(arrays_);
  arrays_.erase(std::unique(arrays_.begin(), arrays_.end()), arrays_.end());
  for (const auto& array : arrays_) {
    ASSIGN_OR_RETURN(auto use, array->BeginUse(engine::Resident::User::kJob, interrupt));
    uses_.push_back(std::move(use));
  }
  return absl::OkStatus();
}

}  // namespace warpmill::engine
