// The daemon under test, which the environment chooses:
//
//   WARPMILL_TEST_DEVICE    cpu (the default) or cuda
//   WARPMILL_TEST_FLAGS     more flags for the daemon, separated by spaces
//   WARPMILL_TEST_ADDRESS   a running daemon to use, in place of starting one
#pragma once

#include <cstddef>
#include <vector>

#include "absl/status/statusor.h"
#include "warpmill/client.h"

namespace warpmill::conformance {

bool OnGpu();

// The one that the tests of this process share.
const Client& TheClient();
absl::StatusOr<Client> NewClient();

// Fails the test if the job ran on another kind of device than was asked for.
void ExpectRightDevice(const Report& report);

// `count` of `variants`, and others on the next `turn`.
template <class T>
std::vector<T> Rotate(const std::vector<T>& variants, size_t count, size_t turn) {
  std::vector<T> some;
  some.reserve(count);
  for (size_t i = 0; i < count; ++i) some.push_back(variants[(turn * count + i) % variants.size()]);
  return some;
}

// All of `variants` on the CPU. On a GPU each costs a compilation, so they take turns.
template <class T>
std::vector<T> Variants(const std::vector<T>& variants, size_t count, size_t turn) {
  return OnGpu() ? Rotate(variants, count, turn) : variants;
}

}  // namespace warpmill::conformance
