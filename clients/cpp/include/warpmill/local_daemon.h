// A private daemon, for programs and tests that bring their own.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace warpmill {

class Client;

struct LocalDaemonOptions {
  // By default, the warpmilld beside the running program, or else the one on PATH.
  std::string program;
  // Such as "--devices=cpu". They follow --socket_dir, and so may not repeat it.
  std::vector<std::string> flags;
  // Lets the daemon write to this process's standard error, rather than to Log().
  bool show_log = false;
  absl::Duration start_timeout = absl::Minutes(1);
};

// Owns a warpmilld process and its socket directory, which only this user can enter. The daemon is
// killed if this process dies, and is not signalled by Ctrl-C in a terminal. One thread at a time.
class LocalDaemon {
 public:
  static constexpr absl::Duration kGrace = absl::Seconds(10);

  // Returns once the daemon accepts connections.
  static absl::StatusOr<LocalDaemon> Start(const LocalDaemonOptions& options = {});

  LocalDaemon(LocalDaemon&&) noexcept;
  LocalDaemon& operator=(LocalDaemon&&) noexcept;
  // Stops the daemon and removes the directory.
  ~LocalDaemon();

  // A client that is the daemon's owner. A token in the environment is meant for another daemon,
  // and is not sent.
  absl::StatusOr<Client> Connect() const;

  // The socket directory.
  const std::string& address() const;
  // Names no other process while this object lives, even after the daemon has ended.
  pid_t pid() const;

  // The HOST:PORT that it bound for --listen, --metrics or --health, which may have named port 0.
  // They come from its log, so not with `show_log`.
  absl::StatusOr<std::string> TcpAddress() const { return BoundAddress("tcp"); }
  absl::StatusOr<std::string> MetricsAddress() const { return BoundAddress("metrics"); }
  absl::StatusOr<std::string> HealthAddress() const { return BoundAddress("health"); }

  // What the daemon has written to its standard output and error so far.
  std::string Log() const;

  // Sends SIGTERM, and SIGKILL if the daemon is still there after `grace`. The result is OK only if
  // it exited with status 0, whether now or earlier.
  absl::Status Stop(absl::Duration grace = kGrace);

 private:
  struct Parts;
  explicit LocalDaemon(std::unique_ptr<Parts> parts);

  absl::StatusOr<std::string> BoundAddress(std::string_view label) const;

  std::unique_ptr<Parts> parts_;
};

}  // namespace warpmill
