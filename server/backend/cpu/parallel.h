// How work is spread over threads. Arrays are cut by index alone, so no answer depends on how many
// threads there are or on which takes what.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "server/backend/cpu/lookout.h"

namespace warpmill::backend::cpu {

// What a thread takes at a time. It fits the second-level cache, to be read twice cheaply.
inline constexpr int64_t kTileLength = 1 << 15;

// What a thread works on at a time. A few of them fit the first-level cache.
inline constexpr int kChunkLength = 1024;

// Consecutive indices.
struct Stretch {
  int64_t begin;
  int64_t length;

  int64_t end() const { return begin + length; }
  // The part that starts at `from`, cut to `limit` indices.
  Stretch Part(int64_t from, int64_t limit) const { return {from, std::min(limit, end() - from)}; }
};

// Calls `work` with each chunk of `stretch`, in order.
template <class Work>
void ForEachChunk(Stretch stretch, Work&& work, int chunk_length = kChunkLength) {
  for (int64_t begin = stretch.begin; begin < stretch.end(); begin += chunk_length) {
    work(stretch.Part(begin, chunk_length));
  }
}

int ThreadCount();

// Calls `task` with each number below `count`, on any threads.
void RunTasks(int64_t count, absl::FunctionRef<void(int64_t)> task);

// Deals out the tiles of a stretch, in order, to the threads that ask. If the lookout calls a stop,
// the tiles dealt are still the first ones, so none of them waits for one that never comes.
class Tiles {
 public:
  Tiles(Stretch all, Lookout& lookout) : all_(all), lookout_(lookout), next_(all.begin) {}

  std::optional<Stretch> Next() {
    if (lookout_.ShouldStop()) return std::nullopt;
    const int64_t begin = next_.fetch_add(kTileLength, std::memory_order_relaxed);
    if (begin >= all_.end()) return std::nullopt;
    return all_.Part(begin, kTileLength);
  }

 private:
  const Stretch all_;
  Lookout& lookout_;
  std::atomic<int64_t> next_;
};

// Runs `worker` once for each thread that `all` can keep busy: not at all if it is empty.
void RunWorkers(Stretch all, Lookout& lookout, absl::FunctionRef<void(Tiles&)> worker);

// For work that needs nothing set up on each thread, and always runs to its end.
void ForEachTile(int64_t length, absl::FunctionRef<void(Stretch)> work);

// Like memmove, on all threads.
void CopyBytes(void* to, const void* from, size_t size);

// Like memset, on all threads.
void ZeroBytes(void* memory, size_t size);

// Hands a running total from each tile to the next, which is how a prefix takes one pass.
//
// Every tile calls Pass() once. Tiles are dealt in order, so the one that it waits for is on a
// running thread; to keep that thread running, a worker starts no parallel work of its own.
template <class T>
class Relay {
 public:
  explicit Relay(T start) : total_(std::move(start)) {}

  // Returns the total before `tile`, and leaves `advance` of it for the next.
  T Pass(Stretch tile, absl::FunctionRef<T(T)> advance) {
    for (int64_t seen; (seen = turn_.load()) != tile.begin;) turn_.wait(seen);
    const T before = std::exchange(total_, advance(total_));
    turn_.store(tile.end());
    turn_.notify_all();
    return before;
  }

  // Once all tiles have passed.
  T total() const { return total_; }

 private:
  std::atomic<int64_t> turn_ = 0;
  T total_;
};

}  // namespace warpmill::backend::cpu
