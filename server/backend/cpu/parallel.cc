#include "server/backend/cpu/parallel.h"

#include <cstring>

#include "kernels/core/basics.h"
#include "oneapi/tbb/parallel_for.h"
#include "oneapi/tbb/task_arena.h"

namespace warpmill::backend::cpu {

int ThreadCount() { return tbb::this_task_arena::max_concurrency(); }

void RunTasks(int64_t count, absl::FunctionRef<void(int64_t)> task) {
  if (count == 1) task(0);
  else tbb::parallel_for(int64_t{0}, count, task, tbb::simple_partitioner());
}

void RunWorkers(int64_t length, absl::FunctionRef<void(Tiles&)> worker) {
  Tiles tiles(length);
  const int64_t tile_count = kernels::CeilDiv(length, kTileLength);
  RunTasks(tile_count <= 1 ? tile_count : std::min<int64_t>(tile_count, ThreadCount()),
           [&](int64_t /*task*/) { worker(tiles); });
}

void ForEachTile(int64_t length, absl::FunctionRef<void(Stretch)> work) {
  RunWorkers(length, [&](Tiles& tiles) {
    while (const std::optional<Stretch> tile = tiles.Next()) work(*tile);
  });
}

void CopyBytes(void* to, const void* from, size_t size) {
  constexpr int64_t kPiece = 1 << 20;
  const auto target = reinterpret_cast<uintptr_t>(to);
  const auto source = reinterpret_cast<uintptr_t>(from);
  if (std::max(target, source) - std::min(target, source) < size) {
    std::memmove(to, from, size);
    return;
  }
  const Stretch all = {0, static_cast<int64_t>(size)};
  RunTasks(kernels::CeilDiv(all.length, kPiece), [&](int64_t task) {
    const Stretch piece = all.Part(task * kPiece, kPiece);
    std::memcpy(static_cast<std::byte*>(to) + piece.begin,
                static_cast<const std::byte*>(from) + piece.begin, piece.length);
  });
}

}  // namespace warpmill::backend::cpu
