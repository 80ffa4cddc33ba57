#pragma once

#include <signal.h>

#include <condition_variable>
#include <optional>
#include <stop_token>
#include <thread>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "base/mutex.h"
#include "server/rpc/socket_directory.h"

namespace warpmill {

// Hears the signals and the faults that stop the daemon, and sees to it that it does stop. After
// SIGTERM or SIGINT it ends the process, with status 1, on a second signal or if it has not been
// destroyed in time.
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
  Watchdog(const rpc::SocketDirectory& directory, const Options& options);

  // From any thread.
  void ReportFault(const absl::Status& cause);
  // Returns OK after the first signal, or the cause of a fault that came before it.
  absl::Status AwaitStop();

  // Stops watching, for a process that is about to exec. A signal that has come, or comes from now
  // on, is left pending for the next program.
  void HandOver();

 private:
  void Watch(const std::stop_token& dismissed);
  // Returns 0 if none comes before the deadline or the dismissal.
  int AwaitSignal(absl::Time deadline, const std::stop_token& dismissed) const;
  void Announce(const absl::Status& reason);
  [[noreturn]] void Exit(int signal) const;

  const rpc::SocketDirectory& directory_;
  const absl::Duration patience_;
  const sigset_t signals_;
  int heard_ = 0;  // The first signal. It belongs to the thread, until that is joined.
  Mutex mutex_;
  std::condition_variable_any announced_;
  std::optional<absl::Status> reason_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace warpmill
