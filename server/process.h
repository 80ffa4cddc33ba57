// The daemon as a process: how it sets itself up, tells its supervisor, and replaces itself.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "server/rpc/server.h"

namespace warpmill {

class Process {
 public:
  // Comes before any thread or descriptor. `arguments` are those of main().
  explicit Process(std::vector<std::string> arguments);

  // If this program replaced another, ports that were left to the system become those that it had.
  static rpc::Server::Endpoints KeepPorts(rpc::Server::Endpoints endpoints);

  // If this program replaced another, the `config` that that gave to Restart().
  const std::optional<std::string>& former_config() const { return former_config_; }

  // Tells systemd of a state such as "READY=1", if that asked for it.
  static void Notify(std::string_view state);

  // Runs this very program again, even if its file has been replaced, with the same pid and
  // arguments. Blocked signals stay blocked and pending. Only the main thread may call it: no other
  // carries the signal that a private daemon gets when its parent dies.
  [[noreturn]] void Restart(const rpc::Server::Endpoints& endpoints, std::string_view config) const;

 private:
  const std::vector<std::string> arguments_;
  const std::optional<std::string> former_config_;  // Its descriptor is closed before the next.
  const std::set<int> inherited_;
};

}  // namespace warpmill
