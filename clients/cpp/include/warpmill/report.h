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
  // Two if the client had no free shared memory for the results, and had to fetch them.
  int round_trips = 0;
};

// For all clients together.
struct DaemonState {
  struct Device {
    std::string name;
    int64_t capacity_bytes;
    int64_t used_bytes;
    int64_t held_bytes;  // In use or cached.
  };
  std::vector<Device> devices;
  int64_t workspaces;
  int64_t regions;
  int64_t region_bytes;
  int64_t jobs;  // Queued or running.
};

}  // namespace warpmill
