#pragma once

#include "server/backend/device.h"
#include "server/engine/memory_budget.h"
#include "server/engine/queue_pool.h"

namespace warpmill::engine {

// A device, and the turns that work takes on it. Nothing deadlocks because all work waits in one
// order: for its resident arrays by address, then for memory, then for a queue.
struct Station {
  backend::Device& device;
  MemoryBudget budget;
  QueuePool queues;
};

}  // namespace warpmill::engine
