// Jobs whose answers have a closed form, so that checking one costs no more than reading it.
#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "warpmill/client.h"

namespace warpmill::soak {

using Generator = std::mt19937_64;

// An evenly spaced sequence in which each value occurs 2^`ties` times, in scrambled order. Its base
// is random, so no client's answer is right for another.
struct Keys {
  static constexpr int64_t kMaxLength = int64_t{1} << 26;  // Keeps every sum and product exact.

  // Of `length` elements, or a few less.
  static Keys Draw(int64_t length, Generator& random);

  // Each takes a number, or an Array of them.
  auto Ranked(const auto& rank) const { return (rank >> ties) * spacing + base; }
  auto At(const auto& index) const { return Ranked((index * stride + start) % length); }

  // The elements, as a job computes them, and in this process.
  Array Generate() const { return Cast(At(Arange(length)), type); }
  void Fill(const AnyBuffer& buffer) const;

  Type type;  // INT32 or INT64.
  int64_t length;
  int ties;
  int64_t base;
  int64_t spacing;
  int64_t stride;  // Has no factor in common with `length`.
  int64_t start;
};

struct Problem {
  // `input` holds the elements of `keys`.
  static Problem Draw(const Keys& keys, const Array& input, Generator& random);

  std::string name;
  Array result;  // INT64.
  int64_t length;
  // The result itself, by other means than the operation under test.
  Array expected;
  // Holds `found` against every `step`th element of the result. A difference is DATA_LOSS.
  std::function<absl::Status(std::span<const int64_t> found, int64_t step)> check;
};

}  // namespace warpmill::soak
