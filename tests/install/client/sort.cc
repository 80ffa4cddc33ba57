// Usage: sort WARPMILLD
#include <algorithm>
#include <cstdint>
#include <iostream>
#include <numeric>
#include <ranges>

#include "warpmill/client.h"
#include "warpmill/local_daemon.h"

static int Fail(const absl::Status& status) {
  std::cerr << status << '\n';
  return 1;
}

int main(int argc, char** argv) {
  if (argc != 2) return Fail(absl::InvalidArgumentError("give the path of warpmilld"));
  const auto daemon =
      warpmill::LocalDaemon::Start({.program = argv[1], .flags = {"--devices=cpu"}});
  if (!daemon.ok()) return Fail(daemon.status());
  const auto client = daemon->Connect();
  if (!client.ok()) return Fail(client.status());

  constexpr int32_t kCount = 100'000;
  auto numbers = client->Allocate<int32_t>(kCount);
  if (!numbers.ok()) return Fail(numbers.status());
  std::iota(numbers->begin(), numbers->end(), 0);
  std::ranges::reverse(*numbers);

  const auto sorted = client->Compute<int32_t>(Sort(warpmill::Array(*numbers)));
  if (!sorted.ok()) return Fail(sorted.status());
  if (std::ranges::equal(*sorted, std::views::iota(0, kCount))) return 0;
  return Fail(absl::InternalError("the result is not in order"));
}
