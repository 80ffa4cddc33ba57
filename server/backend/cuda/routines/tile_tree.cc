#include "server/backend/cuda/routines/tile_tree.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace warpmill::backend::cuda {

using kernels::TileTree;

size_t TreeScratchBytes(int64_t tiles, int state_bytes) {
  const size_t bytes = TileTree::For(std::min(tiles, TileTree::kMaxTiles)).Bytes(state_bytes);
  return bytes > Launcher::kBoardBytes ? bytes : 0;
}

absl::StatusOr<TileTree> PlantTree(int64_t tiles, const plan::Operands& operands,
                                   Launcher& launcher) {
  if (tiles > TileTree::kMaxTiles) {
    return absl::ResourceExhaustedError(
        absl::StrCat(operands.length, " elements are more than this operation takes at once"));
  }
  ASSIGN_OR_RETURN(const Launcher::Board board, launcher.NextBoard());
  RETURN_IF_ERROR(launcher.Zero(operands.scratch.data(), operands.scratch.size()));
  TileTree tree = TileTree::For(tiles);
  tree.words =
      operands.scratch.empty() ? board.words : reinterpret_cast<uint64_t*>(operands.scratch.data());
  tree.stamp = board.stamp;
  return tree;
}

}  // namespace warpmill::backend::cuda
