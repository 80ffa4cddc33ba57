#include "server/backend/cuda/routines/tiling.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace warpmill::backend::cuda {

using kernels::TileTree;

int Tiling::PartFor(int64_t length) const {
  const int rows = policy.PartFor(length, multiprocessors);
  if (odd_unit == 0) return rows;
  return std::min((kernels::CeilDiv(rows, odd_unit) | 1) * odd_unit, policy.WarpSize());
}

int64_t Tiling::TilesFor(int64_t length) const {
  const int tile = policy.threads / kernels::kWarpSize * PartFor(length);
  return std::max<int64_t>(kernels::CeilDiv<int64_t>(length, tile), 1);
}

size_t Tiling::ScratchBytes(int64_t length) const {
  return Launcher::ScratchForZeros(
      TileTree::For(std::min(TilesFor(length), TileTree::kMaxTiles)).Bytes(state_bytes));
}

absl::StatusOr<kernels::Parts> Tiling::Cut(const plan::Operands& operands,
                                           Launcher& launcher) const {
  const int64_t tiles = TilesFor(operands.length);
  if (tiles > TileTree::kMaxTiles) {
    return absl::ResourceExhaustedError(
        absl::StrCat(operands.length, " elements are more than this operation takes at once"));
  }
  TileTree tree = TileTree::For(tiles);
  ASSIGN_OR_RETURN(std::byte* const zeros,
                   launcher.TakeZeros(tree.Bytes(state_bytes), operands.scratch.data()));
  tree.words = reinterpret_cast<uint64_t*>(zeros);
  return kernels::Parts{operands.length, PartFor(operands.length), tree};
}

}  // namespace warpmill::backend::cuda
