// Finds memory for the tree through which the tiles of a scan or a select learn their prefixes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "kernels/device/arguments.h"
#include "server/backend/cuda/routines/routine.h"
#include "server/plan/operation.h"

namespace warpmill::backend::cuda {

// 0 for a tree that fits the launcher's board.
size_t TreeScratchBytes(int64_t tiles, int state_bytes);

// The tree for one launch, whose scratch is TreeScratchBytes() long.
absl::StatusOr<kernels::TileTree> PlantTree(int64_t tiles, const plan::Operands& operands,
                                            Launcher& launcher);

}  // namespace warpmill::backend::cuda
