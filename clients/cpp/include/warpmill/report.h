// What the daemon tells about a job, and about itself.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/time/time.h"

namespace warpmill {

// Where a job ran, and what it cost.
struct Report {
  // Such as "cuda:0 (NVIDIA H100 80GB HBM3)" or "cpu (16 threads)".
  std::string device;
  absl::Duration queue;    // Waiting for the device or its memory.
  absl::Duration compile;  // Planning, and compiling or loading kernels.
  absl::Duration copy;     // A kernel that works on shared memory in place counts as computing.
  absl::Duration compute;
  int stages = 0;    // A new one begins wherever a length depends on the data.
  int launches = 0;  // After fusion, and without copies. A sort counts as one.
  int compiles = 0;  // Kernels that were in no cache.
  // The most device memory held at once, not counting resident inputs.
  int64_t peak_bytes = 0;
  // Two if the results had to be fetched: they were too large for the free shared memory or, for a
  // remote client, for the reply.
  int round_trips = 0;
};

// Amounts of all that is rationed by tenant.
struct Resources {
  int64_t device_bytes;  // A quota holds on each device; use is the sum over all.
  int64_t shared_bytes;
  int64_t regions;
  int64_t jobs;  // Queued or running.
  int64_t workspaces;
  int64_t transfers;  // Upload and download streams.
  int64_t compiles;   // At once.
};

// An administrator sees the whole node. For any other tenant, each figure counts only its own.
struct DaemonState {
  struct Device {
    std::string name;
    int64_t capacity_bytes;
    int64_t used_bytes;
    int64_t held_bytes;  // In use or cached.
  };
  struct Tenant {
    std::string name;
    double weight;  // Tenants that compete for a device get its time in this proportion.
    Resources quotas;
    Resources used;
    // Running totals.
    absl::Duration device_time;
    int64_t jobs_ended;
  };

  std::vector<Device> devices;
  int64_t workspaces;
  int64_t regions;
  int64_t region_bytes;
  int64_t jobs;                 // Queued or running.
  std::vector<Tenant> tenants;  // In the order of their names.
  std::string caller;           // The tenant that asked.
  bool administrator;
  uint64_t instance;  // Differs between daemons, and after a restart.
};

}  // namespace warpmill
