#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "server/backend/device.h"
#include "server/engine/lane.h"
#include "server/engine/limits.h"
#include "server/engine/options.h"
#include "server/engine/sentry.h"
#include "server/engine/station.h"
#include "server/plan/planner.h"
#include "server/plan/program.h"

namespace warpmill::engine {

class Tenant;

// All that tenants share. Thread-safe.
struct Node {
  // What some work would like of a device.
  struct Wish {
    // Memory, besides that for copies of inputs which are on other devices.
    size_t bytes = 0;
    std::span<const plan::Input> inputs = {};
    // Where the arrays that the work leaves resident would have company.
    const Station* home = nullptr;
  };

  Node(const std::vector<backend::Device*>& devices, const Options& options);

  // Of the devices that could ever hold the work, or else of all: the one with the most bytes of
  // its inputs, then its home, then the least loaded, then the emptiest.
  Station::Visit Choose(Tenant& tenant, const Wish& wish);

  // The device whose memory this is, if any.
  Station* HolderOf(const std::byte* address);

  std::deque<Station> stations;
  Limits limits;
  const int max_compiles;
  plan::Planner planner;
  Lane compilers;
  Sentry sentry;
};

}  // namespace warpmill::engine
