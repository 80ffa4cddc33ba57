#include "server/engine/waiting_line.h"

namespace warpmill::engine {

absl::Status WaitingLine::Await(Mutex& mutex, const Interrupt& interrupt,
                                absl::FunctionRef<bool()> ready) {
  if (waiters_.empty() && ready()) return absl::OkStatus();

  const auto place = waiters_.emplace(waiters_.end());
  absl::Status status =
      interrupt.Await(mutex, *place, [&] { return place == waiters_.begin() && ready(); });
  waiters_.erase(place);
  Notify();
  return status;
}

}  // namespace warpmill::engine
