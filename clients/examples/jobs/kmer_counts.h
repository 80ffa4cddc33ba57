// Counts the words of k bases in DNA reads, taking a word and its reverse complement as one.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "warpmill/operations.h"

namespace warpmill::examples {

struct KmerCounts {
  Array kmers;  // Those seen more than once, ascending, at two bits a base.
  Array counts;
  Array spectrum;  // How many words were seen 0, 1, ..., 255 or more times.
};

// `text` is UINT8, in which any letter but A, C, G and T separates reads. `k` is from 1 to 32.
inline KmerCounts CountKmers(const Array& text, int k) {
  constexpr uint8_t kSeparator = 4;
  std::vector<uint8_t> codes(256, kSeparator);
  for (uint8_t code = 0; code < kSeparator; ++code) codes["ACGT"[code]] = code;
  const Array bases = Gather(Array(std::move(codes)), text);

  // This loop only builds expressions, over k views of the same bases.
  const Array windows = Maximum(Length(text) - (k - 1), 0);
  const Array zero = Array::Constant(0, Type::kUint64);
  Array forward = zero;
  Array reverse = zero;
  Array seen = zero;
  for (int i = 0; i < k; ++i) {
    const Array base = Cast(Slice(bases, {.start = i, .stop = windows + i}), Type::kUint64);
    forward = (forward << 2) | base;
    reverse = reverse | ((base ^ 3) << (2 * i));
    seen = seen | base;
  }

  const Distinct words = Unique(Select(Minimum(forward, reverse), seen < kSeparator));
  const Array repeated = words.counts > 1;
  return {.kmers = Select(words.values, repeated),
          .counts = Select(words.counts, repeated),
          .spectrum = Bincount(Minimum(words.counts, 255), {.min_length = 256})};
}

}  // namespace warpmill::examples
