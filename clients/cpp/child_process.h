#pragma once

#include <signal.h>
#include <sys/types.h>

#include <future>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace warpmill::internal {

// A process that does not outlive this object, and gets SIGHUP if this process dies first.
class ChildProcess {
 public:
  struct Exit {
    bool signalled;
    int code;  // The signal, or else the exit status.
  };

  // arguments[0] is the program's path. Its standard output and error go to the descriptor
  // `output`.
  static absl::StatusOr<std::unique_ptr<ChildProcess>> Start(std::vector<std::string> arguments,
                                                             int output);
  ~ChildProcess();

  // The process is reaped only by the destructor, so this never names another.
  pid_t pid() const { return pid_; }

  // Empty if it still runs after `timeout`.
  std::optional<Exit> WaitFor(absl::Duration timeout) const;
  // SIGTERM, and SIGKILL after `grace`.
  Exit Terminate(absl::Duration grace) const;

 private:
  ChildProcess() = default;

  pid_t pid_ = -1;
  std::shared_future<Exit> exit_;
  // Linux sends the parent-death signal when the thread that forked ends, so one is kept for that.
  std::jthread parent_;
};

}  // namespace warpmill::internal
