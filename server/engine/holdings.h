#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/engine/interrupt.h"
#include "server/engine/resident.h"
#include "server/engine/workspace.h"
#include "server/memory/region.h"
#include "server/plan/catalog.h"

namespace warpmill::engine {

// The catalog of one job. It keeps what it finds alive for as long as it lives itself.
class Holdings : public plan::Catalog {
 public:
  // `workspace` is null for a job that has none.
  explicit Holdings(Workspace* workspace) : workspace_(workspace) {}

  absl::StatusOr<std::span<std::byte>> FindRegion(uint64_t handle) override;
  absl::StatusOr<Resident> FindResident(uint64_t handle) override;

  // Waits for uploads into the arrays found, and keeps others out from then on. A second call
  // does nothing.
  absl::Status ExcludeUploads(const Interrupt& interrupt);

 private:
  Workspace* const workspace_;
  absl::InlinedVector<std::shared_ptr<memory::Region>, 2> regions_;
  absl::InlinedVector<std::shared_ptr<engine::Resident>, 4> arrays_;
  absl::InlinedVector<engine::Resident::Use, 4> uses_;
};

}  // namespace warpmill::engine
