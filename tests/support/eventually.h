#pragma once

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace warpmill {

// Whether `holds` comes true. The limit only keeps a test that fails from hanging.
inline bool Eventually(absl::FunctionRef<bool()> holds) {
  for (const absl::Time limit = absl::Now() + absl::Minutes(1); absl::Now() < limit;) {
    if (holds()) return true;
    absl::SleepFor(absl::Milliseconds(1));
  }
  return false;
}

}  // namespace warpmill
