#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/core/basics.h"
#include "server/backend/cuda/routines/routine.h"

namespace warpmill::backend::cuda {

// How kernels::DeviceCount() is launched.
struct CountGrid {
  // Reading the rows this often still beats an atomic in global memory for each.
  static constexpr int kMaxWindows = 4;

  // A block has room for `max_window` of the bins, of which there is at least one.
  CountGrid(int64_t length, int64_t bins, int max_window, int multiprocessors) {
    using kernels::CeilDiv;
    grid.y = static_cast<int>(CeilDiv<int64_t>(bins, max_window));
    window = static_cast<uint32_t>(CeilDiv<int64_t>(bins, grid.y));
    grid.shared_bytes = static_cast<int>(window * sizeof(uint32_t));
    // A block counts enough rows to pay for clearing its window, and too few to overflow a counter.
    const auto useful = CeilDiv<int64_t>(length, std::max(8192U, 2 * window));
    grid.x = std::max((length >> 31) + 1, std::min<int64_t>(useful, multiprocessors / grid.y));
  }

  Grid grid{};
  uint32_t window;
};

}  // namespace warpmill::backend::cuda
