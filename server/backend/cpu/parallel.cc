#include "server/backend/cpu/parallel.h"

#include <cstring>
#include <thread>
#include <vector>

#include "kernels/core/basics.h"
#include "oneapi/tbb/parallel_for.h"
#include "oneapi/tbb/task_arena.h"

namespace warpmill::backend::cpu {
namespace {

// Shares out `size` bytes, in pieces long enough for the C library's fastest loops.
void ForEachPiece(size_t size, absl::FunctionRef<void(Stretch)> work) {
  constexpr int64_t kPiece = 1 << 20;
  const Stretch all = {0, static_cast<int64_t>(size)};
  RunTasks(kernels::CeilDiv(all.length, kPiece),
           [&](int64_t task) { work(all.Part(task * kPiece, kPiece)); });
}

}  // namespace

int ThreadCount() { return tbb::this_task_arena::max_concurrency(); }

void RunTasks(int64_t count, absl::FunctionRef<void(int64_t)> task) {
#ifdef __SANITIZE_THREAD__
  // ThreadSanitizer cannot see how a prebuilt oneTBB hands tasks over.
  std::atomic<int64_t> next = 0;
  std::vector<std::jthread> threads(std::min<int64_t>(count, ThreadCount()));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int64_t mine = next++; mine < count; mine = next++) task(mine);
    });
  }
#else
  if (count == 1) task(0);
  else tbb::parallel_for(int64_t{0}, count, task, tbb::simple_partitioner());
#endif
}

void RunWorkers(Stretch all, Lookout& lookout, absl::FunctionRef<void(Tiles&)> worker) {
  Tiles tiles(all, lookout);
  const int64_t tile_count = kernels::CeilDiv(all.length, kTileLength);
  RunTasks(tile_count <= 1 ? tile_count : std::min<int64_t>(tile_count, ThreadCount()),
           [&](int64_t /*task*/) { worker(tiles); });
}

void ForEachTile(int64_t length, absl::FunctionRef<void(Stretch)> work) {
  const auto go_on = [] { return absl::OkStatus(); };
  Lookout idle(go_on);
  RunWorkers({0, length}, idle, [&](Tiles& tiles) {
    while (const std::optional<Stretch> tile = tiles.Next()) work(*tile);
  });
}

void CopyBytes(void* to, const void* from, size_t size) {
  const auto target = reinterpret_cast<uintptr_t>(to);
  const auto source = reinterpret_cast<uintptr_t>(from);
  if (std::max(target, source) - std::min(target, source) < size) {
    std::memmove(to, from, size);
    return;
  }
  ForEachPiece(size, [&](Stretch piece) {
    std::memcpy(static_cast<std::byte*>(to) + piece.begin,
                static_cast<const std::byte*>(from) + piece.begin, piece.length);
  });
}

void ZeroBytes(void* memory, size_t size) {
  ForEachPiece(size, [&](Stretch piece) {
    std::memset(static_cast<std::byte*>(memory) + piece.begin, 0, piece.length);
  });
}

}  // namespace warpmill::backend::cpu
