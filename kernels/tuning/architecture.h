// What a policy needs to know about a GPU.
#pragma once

#include "kernels/core/basics.h"

namespace warpmill::kernels {

struct Architecture {
  int sm;            // Such as 90 for sm_90.
  int shared_bytes;  // On one multiprocessor.

  // The dynamic shared memory that each of `blocks` resident blocks can have. The driver keeps 1
  // KiB for each, and a kernel's static variables get another.
  constexpr int SharedBytesEach(int blocks) const { return shared_bytes / blocks - 2048; }
};

// Each stands for all up to the next. Only sm_90 has been tuned by measurement.
inline constexpr Architecture kArchitectures[] = {
    {75, 64 << 10},  {80, 164 << 10},  {86, 100 << 10},
    {90, 228 << 10}, {110, 228 << 10}, {120, 100 << 10},
};

// The newest entry that is no newer than `sm`, which is at least 75.
constexpr Architecture ArchitectureFor(int sm) {
  Architecture found = kArchitectures[0];
  for (const Architecture& architecture : kArchitectures) {
    if (architecture.sm <= sm) found = architecture;
  }
  return found;
}

}  // namespace warpmill::kernels
