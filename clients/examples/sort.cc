// Sorts a vector in the daemon that WARPMILL_ADDRESS names, or else in the default one.
#include <cstdint>
#include <iostream>
#include <vector>

#include "warpmill/client.h"

static int Fail(const absl::Status& status) {
  std::cerr << status.message() << '\n';
  return 1;
}

int main() {
  const std::vector<int64_t> numbers = {31, -4, 15, 9, 26};

  const auto client = warpmill::Client::Connect();
  if (!client.ok()) return Fail(client.status());
  const auto sorted = client->Compute<int64_t>(Sort(warpmill::Array(numbers)));
  if (!sorted.ok()) return Fail(sorted.status());
  for (const int64_t number : *sorted) std::cout << number << '\n';
}
