#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "server/backend/device.h"
#include "server/engine/placement.h"
#include "server/memory/allocator.h"
#include "server/plan/program.h"

namespace warpmill::engine {

// The memory behind a program's buffers. Each stage is laid out on paper first, which tells what to
// reserve; its launches then get and free memory in just that way. No work may be using the buffers
// when this goes.
class Buffers {
 public:
  Buffers(backend::Device& device, const plan::Program& program);

  // The most device memory held during the next stage, with what earlier ones left. Outputs for
  // which `placement` has room in a region take none.
  size_t LayOut(std::span<const plan::Launch> stage, Placement& placement);

  // Gives an input a place in the device's memory, for the caller to fill. LayOut() leaves it out.
  absl::Status Rehouse(const plan::Input& input, memory::Stream& stream);

  // Gives a launch its outputs and its scratch, and later frees what is dead after it. Both are in
  // the order of `stream`, so the launch need not have run in between.
  absl::Status Provide(const plan::Launch& launch, memory::Stream& stream);
  void Retire(const plan::Launch& launch, memory::Stream& stream);

  const std::byte* address(plan::Launch::Read read) const {
    return buffers_[read.buffer].address + read.offset;
  }
  std::byte* address(plan::BufferId buffer) const { return buffers_[buffer].address; }
  // Of the launch last provided for.
  std::span<std::byte> scratch() const { return scratch_.bytes(); }

  // The device memory of a result that is not in a region.
  memory::Block Take(plan::BufferId buffer) { return std::move(buffers_[buffer].block); }

 private:
  struct Buffer {
    std::optional<size_t> result;  // Its index among the program's results.
    bool in_region = false;
    size_t footprint = 0;
    std::byte* address = nullptr;
    memory::Block block;
  };

  size_t ScratchBytes(const plan::Launch& launch) const {
    return device_.ScratchBytes(*launch.operation, launch.length, launch.size);
  }

  backend::Device& device_;
  std::vector<Buffer> buffers_;
  size_t live_bytes_ = 0;  // At the end of the last stage laid out.
  memory::Block scratch_;
};

}  // namespace warpmill::engine
