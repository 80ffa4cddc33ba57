#include "server/rpc/traffic.h"

#include "absl/status/status.h"

namespace warpmill::rpc {

absl::StatusOr<Traffic::Pass> Traffic::Enter() {
  Lock lock(mutex_);
  if (closed_) return absl::UnavailableError("the daemon is stopping; try again when it is back");
  ++inside_;
  return Pass(this);
}

void Traffic::Leave::operator()(Traffic* traffic) const {
  Lock lock(traffic->mutex_);
  if (--traffic->inside_ == 0) traffic->emptied_.notify_all();
}

void Traffic::Close() {
  Lock lock(mutex_);
  closed_ = true;
}

int Traffic::AwaitEmpty(engine::Clock::time_point deadline) {
  Lock lock(mutex_);
  while (inside_ > 0 && engine::Clock::now() < deadline) emptied_.wait_until(mutex_, deadline);
  return inside_;
}

}  // namespace warpmill::rpc
