#include "server/watchdog.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "absl/log/log.h"
#include "absl/time/clock.h"

namespace warpmill {
namespace {

constexpr int kWakeSignal = SIGURG;  // Means nothing otherwise.

}  // namespace

sigset_t Watchdog::BlockSignals(const Options& options) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, kWakeSignal);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  if (options.temporary) sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

Watchdog::Watchdog(const rpc::SocketDirectory& directory, const Options& options)
    : directory_(directory),
      patience_(options.patience),
      signals_(BlockSignals(options)),
      thread_([this](const std::stop_token& dismissed) { Watch(dismissed); }) {}

void Watchdog::ReportFault(const absl::Status& cause) { Announce(cause); }

absl::Status Watchdog::AwaitStop() {
  Lock lock(mutex_);
  while (!reason_) announced_.wait(mutex_);
  return *reason_;
}

void Watchdog::HandOver() {
  thread_.request_stop();
  thread_.join();
  if (heard_ != 0) kill(getpid(), heard_);
}

void Watchdog::Announce(const absl::Status& reason) {
  Lock lock(mutex_);
  if (!reason_) reason_ = reason;
  announced_.notify_all();
}

void Watchdog::Watch(const std::stop_token& dismissed) {
  const std::stop_callback wake(dismissed,
                                [self = pthread_self()] { pthread_kill(self, kWakeSignal); });
  heard_ = AwaitSignal(absl::InfiniteFuture(), dismissed);
  if (heard_ == 0) return;
  if (heard_ == SIGHUP) Exit(heard_);
  LOG(INFO) << "Stopping on " << (heard_ == SIGTERM ? "SIGTERM" : "SIGINT");
  Announce(absl::OkStatus());
  const int second = AwaitSignal(absl::Now() + patience_, dismissed);
  if (second != 0 || !dismissed.stop_requested()) Exit(second);
}

int Watchdog::AwaitSignal(absl::Time deadline, const std::stop_token& dismissed) const {
  for (absl::Time now; !dismissed.stop_requested() && (now = absl::Now()) < deadline;) {
    const timespec timeout = absl::ToTimespec(std::min(deadline - now, absl::Hours(1)));
    const int signal = sigtimedwait(&signals_, nullptr, &timeout);
    if (signal > 0 && signal != kWakeSignal) return signal;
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

}  // namespace warpmill
