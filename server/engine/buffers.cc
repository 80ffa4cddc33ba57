#include "server/engine/buffers.h"

#include <algorithm>
#include <ranges>

#include "base/status.h"

namespace warpmill::engine {

using memory::Allocator;

Buffers::Buffers(backend::Device& device, const plan::Program& program)
    : device_(device), buffers_(program.buffer_count()) {
  for (const plan::Input& input : program.inputs()) {
    buffers_[input.buffer].address = const_cast<std::byte*>(input.bytes.data());  // Never written.
  }
  for (const auto& [i, result] : std::views::enumerate(program.results())) {
    buffers_[result.buffer].result = i;
  }
}

size_t Buffers::LayOut(std::span<const plan::Launch> stage, Placement& placement) {
  size_t peak = live_bytes_;
  for (const plan::Launch& launch : stage) {
    for (const plan::Launch::Write& write : launch.outputs) {
      Buffer& output = buffers_[write.buffer];
      if (write.donor) {
        output.footprint = buffers_[*write.donor].footprint;
      } else if (const std::optional<std::byte*> address =
                     output.result ? placement.ClaimDirect(*output.result, write.size)
                                   : std::nullopt) {
        output.in_region = true;
        output.address = *address;
      } else {
        output.footprint = Allocator::Footprint(write.size);
        live_bytes_ += output.footprint;
      }
    }
    peak = std::max(peak, live_bytes_ + Allocator::Footprint(ScratchBytes(launch)));
    for (const plan::BufferId dead : launch.dead) live_bytes_ -= buffers_[dead].footprint;
  }
  return peak;
}

absl::Status Buffers::Rehouse(const plan::Input& input, memory::Stream& stream) {
  Buffer& buffer = buffers_[input.buffer];
  ASSIGN_OR_RETURN(buffer.block, device_.allocator().Allocate(input.bytes.size(), stream));
  buffer.address = buffer.block.bytes().data();
  return absl::OkStatus();
}

absl::Status Buffers::Provide(const plan::Launch& launch, memory::Stream& stream) {
  Allocator& allocator = device_.allocator();
  for (const plan::Launch::Write& write : launch.outputs) {
    Buffer& output = buffers_[write.buffer];
    if (output.in_region) continue;
    if (write.donor) {
      output.block = Take(*write.donor);  // The donor keeps its address, for this launch to read.
    } else {
      ASSIGN_OR_RETURN(output.block, allocator.Allocate(write.size, stream));
    }
    output.address = output.block.bytes().data();
  }
  if (const size_t size = ScratchBytes(launch); size > 0) {
    ASSIGN_OR_RETURN(scratch_, allocator.Allocate(size, stream));
  }
  return absl::OkStatus();
}

void Buffers::Retire(const plan::Launch& launch, memory::Stream& stream) {
  scratch_.FreeOn(stream);
  for (const plan::BufferId dead : launch.dead) buffers_[dead].block.FreeOn(stream);
}

}  // namespace warpmill::engine
