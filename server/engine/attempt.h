#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/engine/buffers.h"
#include "server/engine/costs.h"
#include "server/engine/interrupt.h"
#include "server/engine/lease.h"
#include "server/engine/node.h"
#include "server/engine/placement.h"
#include "server/engine/resident.h"
#include "server/engine/tenant.h"
#include "server/plan/program.h"

namespace warpmill::engine {

// One try at running a program, from its first stage. It waits for memory once, before it holds
// any. It gives up if this device can never hold the first stage, or if a later one needs more than
// is free. Trying again is safe, since all that it has written outside its own memory lies where
// the program has no input.
class Attempt {
 public:
  // A result, where it ended up: inline, in a region or on the device.
  struct Delivery {
    int64_t length = 0;
    std::variant<std::string, std::span<std::byte>, std::shared_ptr<Resident>> place;
  };
  // Besides that for copies of inputs which are on other devices.
  struct NeedsMemory {
    size_t bytes;
  };
  using Outcome = std::variant<NeedsMemory, std::vector<Delivery>>;

  Attempt(Node& node, Station& station, Tenant& tenant, const plan::Program& program,
          const Interrupt& interrupt, Costs& costs);

  // Reserves at least `least_bytes`. Called once. Whatever it returns, the device is done.
  absl::StatusOr<Outcome> Run(size_t least_bytes);

 private:
  // An input that is resident on another device.
  struct Import {
    plan::Input input;
    backend::Device* source;
  };

  absl::Status Admit(size_t bytes);
  absl::Status StartImports();
  absl::Status RunStage(std::span<const plan::Launch> stage);
  absl::Status StartAll(std::span<const plan::Launch> stage);
  absl::Status StartOperation(const plan::Launch& launch);
  absl::StatusOr<std::vector<Delivery>> Deliver();

  Station& station_;
  MemoryBudget& budget_;
  const plan::Program& program_;
  const Interrupt& interrupt_;
  Costs& costs_;

  std::optional<MemoryBudget::Share> share_;  // Outlives the buffers that it pays for.
  Buffers buffers_;
  Placement placement_;
  std::vector<Import> imports_;
  std::vector<int64_t> signals_;  // As the last stage left them.
  Lease lease_;
};

}  // namespace warpmill::engine
