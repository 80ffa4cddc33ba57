// Cuts the rows of a scan or a select into tiles, and finds memory for the tree through which those
// learn their prefixes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "kernels/device/arguments.h"
#include "kernels/tuning/tiles.h"
#include "server/backend/cuda/routines/routine.h"
#include "server/plan/operation.h"

namespace warpmill::backend::cuda {

struct Tiling {
  kernels::TilePolicy policy{};
  int multiprocessors = 0;
  int state_bytes = 0;
  int odd_unit = 0;  // If not 0, a warp's part is an odd multiple of this.

  size_t ScratchBytes(int64_t length) const;
  // For one launch. There is a tile even for no rows.
  absl::StatusOr<kernels::Parts> Cut(const plan::Operands& operands, Launcher& launcher) const;

 private:
  int PartFor(int64_t length) const;
  int64_t TilesFor(int64_t length) const;
};

}  // namespace warpmill::backend::cuda
