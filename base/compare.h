#pragma once

#include <tuple>
#include <utility>

// Inside a struct, gives it == and an Abseil hash over the listed members, and leaves it an
// aggregate.
#define WARPMILL_COMPARE_BY(Struct, ...)                      \
  auto Members() const { return std::tie(__VA_ARGS__); }      \
  template <class Hash>                                       \
  friend Hash AbslHashValue(Hash hash, const Struct& value) { \
    return Hash::combine(std::move(hash), value.Members());   \
  }                                                           \
  bool operator==(const Struct&) const = default
