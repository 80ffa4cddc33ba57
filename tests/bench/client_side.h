// warpmill's side of a service row: the C++ client and a private daemon.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/bench/stopwatch.h"
#include "tests/bench/trial.h"
#include "warpmill/local_daemon.h"

namespace warpmill::bench {

class ClientSide {
 public:
  static absl::StatusOr<ClientSide> Start(std::vector<std::string> daemon_flags);

  // The time for each "sort" or "scan" from one shared buffer to another, while this many clients
  // keep the daemon busy. Checks the last result of each.
  absl::StatusOr<double> Time(std::string_view operation, int clients, const Trial& trial,
                              const Stopwatch& stopwatch) const;

  // Likewise for the daemon's cheapest unary call, through bare stubs.
  absl::StatusOr<double> TimeEmptyCall(int clients, const Stopwatch& stopwatch) const;

 private:
  explicit ClientSide(LocalDaemon daemon) : daemon_(std::move(daemon)) {}

  LocalDaemon daemon_;
};

}  // namespace warpmill::bench
