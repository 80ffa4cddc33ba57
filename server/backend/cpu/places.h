// Turns the mask of a chunk into lists of indices, with no branch on it.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "server/backend/cpu/parallel.h"

namespace warpmill::backend::cpu {

// An index within a chunk.
using Place = uint16_t;

// Each byte of a mask is read once, so the lists agree with each other even if the mask changes.
class MaskPlaces {
 public:
  // With `partition`, the places of false are listed too.
  explicit MaskPlaces(bool partition) : partition_(partition) {}

  void Read(const void* mask, int length);

  // Both ascend.
  std::span<const Place> of_true() const { return std::span(true_.places).first(true_.count); }
  std::span<const Place> of_false() const { return std::span(false_.places).first(false_.count); }

 private:
  struct List {
    // Adds `first` + j for each bit j that is set.
    void Add(int first, uint8_t bits);

    std::array<Place, kChunkLength> places = {};
    int count = 0;
  };

  const bool partition_;
  List true_;
  List false_;
};

}  // namespace warpmill::backend::cpu
