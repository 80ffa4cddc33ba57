#pragma once

#include <cstdint>
#include <span>

namespace warpmill::fuzz {

// Counts plans that have a step besides their inputs.
struct Tally {
  int64_t plans = 0;
  int64_t executed = 0;  // To the end, without an error.
};

// Grows a plan from `bytes`, running it after each step, and mostly dropping a step that fails.
// Dies if an error is not the request's fault, or if fusion changes the outcome.
void Exercise(std::span<const uint8_t> bytes, Tally& tally);

}  // namespace warpmill::fuzz
