#pragma once

#include <signal.h>

#include <latch>
#include <stop_token>
#include <thread>

#include "absl/time/time.h"
#include "server/rpc/socket_directory.h"

namespace warpmill::rpc {

// Hears the signals that stop the daemon, and sees to it that it does stop. After SIGTERM or SIGINT
// it ends the process, with status 1, on a second signal or if it has not been destroyed in time.
class Watchdog {
 public:
  struct Options {
    // From the first signal.
    absl::Duration patience;
    // Whether SIGHUP ends the process at once, and takes the directory with it.
    bool temporary;
  };

  // Threads inherit the signal mask, so this comes before any. Returns the signals for the
  // watchdog.
  static sigset_t BlockSignals(const Options& options);

  // `directory` outlives it.
  Watchdog(const SocketDirectory& directory, const Options& options);

  // Returns after the first signal.
  void AwaitStop() const { stopping_.wait(); }

 private:
  void Watch(const std::stop_token& dismissed);
  // Returns 0 if none comes before the deadline.
  int AwaitSignal(absl::Time deadline) const;
  [[noreturn]] void Exit(int signal) const;

  const SocketDirectory& directory_;
  const absl::Duration patience_;
  const sigset_t signals_;
  std::latch stopping_{1};
  std::jthread thread_;
};

}  // namespace warpmill::rpc
