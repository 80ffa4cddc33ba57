#pragma once

#include <string>

#include "base/quota.h"
#include "server/engine/options.h"

namespace warpmill::engine {

// What the node, or one tenant, may hold at once.
struct Limits {
  explicit Limits(const Options& options)
      : jobs(options.max_jobs, "jobs in flight", "try again when some have ended"),
        run_calls(2 * options.max_jobs, "open Run calls", "wait for their replies, and read them"),
        workspaces(options.max_workspaces, "open workspaces", "close some, or share one"),
        transfers(options.max_transfers, "uploads and downloads", "try again when some have ended"),
        regions(options.max_regions, "shared regions", "release some, or use fewer, larger ones"),
        shared_bytes(options.max_region_bytes, "bytes in shared regions", "release some") {}

  Limits(Limits& node, const std::string& holder)
      : jobs(node.jobs, holder),
        run_calls(node.run_calls, holder),
        workspaces(node.workspaces, holder),
        transfers(node.transfers, holder),
        regions(node.regions, holder),
        shared_bytes(node.shared_bytes, holder) {}

  Quota jobs;
  // For the transport. A call holds a thread and its messages for longer than its job lasts, and
  // for as long as its client stalls.
  Quota run_calls;
  Quota workspaces;
  Quota transfers;
  Quota regions;
  Quota shared_bytes;
};

}  // namespace warpmill::engine
