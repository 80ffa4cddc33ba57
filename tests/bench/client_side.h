// warpmill's side of a service row: the C++ client and a private daemon.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/bench/stopwatch.h"
#include "tests/bench/trial.h"
#include "warpmill/client.h"
#include "warpmill/local_daemon.h"

namespace warpmill::bench {

class ClientSide {
 public:
  static absl::StatusOr<ClientSide> Start(std::vector<std::string> daemon_flags);

  // Times a "sort" or a "scan" from one shared buffer to another, and checks the last result.
  absl::StatusOr<double> Time(std::string_view operation, const Trial& trial,
                              const Stopwatch& stopwatch) const;

  // Times the daemon's cheapest unary call, through a bare stub.
  absl::StatusOr<double> TimeEmptyCall(const Stopwatch& stopwatch) const;

 private:
  ClientSide(LocalDaemon daemon, Client client)
      : daemon_(std::move(daemon)), client_(std::move(client)) {}

  LocalDaemon daemon_;
  Client client_;
};

}  // namespace warpmill::bench
