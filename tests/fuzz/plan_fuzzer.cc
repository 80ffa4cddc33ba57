// The libFuzzer target. When it exits it prints how many of its plans executed.
#include <cstddef>
#include <cstdint>
#include <iostream>

#include "tests/fuzz/exercise.h"

namespace {

struct Report : warpmill::fuzz::Tally {
  ~Report() { std::cerr << executed << " of " << plans << " plans executed\n"; }
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static Report report;
  warpmill::fuzz::Exercise({data, size}, report);
  return 0;
}
