#include "server/rpc/watchdog.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "absl/log/log.h"
#include "absl/time/clock.h"

namespace warpmill::rpc {

sigset_t Watchdog::BlockSignals(const Options& options) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  if (options.temporary) sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

Watchdog::Watchdog(const SocketDirectory& directory, const Options& options)
    : directory_(directory),
      patience_(options.patience),
      signals_(BlockSignals(options)),
      thread_([this](const std::stop_token& dismissed) { Watch(dismissed); }) {}

void Watchdog::Watch(const std::stop_token& dismissed) {
  const std::stop_callback wake(dismissed, [self = pthread_self()] { pthread_kill(self, SIGINT); });
  const int first = AwaitSignal(absl::InfiniteFuture());
  if (dismissed.stop_requested()) return;
  if (first == SIGHUP) Exit(first);
  LOG(INFO) << "Stopping on " << (first == SIGTERM ? "SIGTERM" : "SIGINT");
  stopping_.count_down();
  const int second = AwaitSignal(absl::Now() + patience_);
  if (!dismissed.stop_requested()) Exit(second);
}

int Watchdog::AwaitSignal(absl::Time deadline) const {
  for (absl::Time now; (now = absl::Now()) < deadline;) {
    const timespec timeout = absl::ToTimespec(std::min(deadline - now, absl::Hours(1)));
    if (const int signal = sigtimedwait(&signals_, nullptr, &timeout); signal > 0) return signal;
  }
  return 0;
}

void Watchdog::Exit(int signal) const {
  directory_.RemoveSockets();
  if (signal == SIGHUP) rmdir(directory_.path().c_str());  // Only if nothing else lies there.
  if (signal == 0) LOG(ERROR) << "Exiting, with work that has not stopped after " << patience_;
  else LOG(WARNING) << "Exiting at once on " << (signal == SIGHUP ? "SIGHUP" : "a second signal");
  std::_Exit(EXIT_FAILURE);
}

}  // namespace warpmill::rpc
