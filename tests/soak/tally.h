// What the soak's processes count together.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>

#include "absl/log/check.h"
#include "base/descriptor.h"

namespace warpmill::soak {

// Lives in a shared file, so that a killed client's counts stay.
struct Tally {
  std::atomic<bool> stop;  // Asks the clients to leave.

  std::atomic<int64_t> right;  // Answers.
  std::atomic<int64_t> right_remotely;
  std::atomic<int64_t> elements;  // In their inputs.
  std::atomic<int64_t> cancelled;
  std::atomic<int64_t> late;
  std::atomic<int64_t> wrong;
  std::atomic<int64_t> errors;
};

// It starts as zeros.
inline std::shared_ptr<Tally> MapTally(const std::filesystem::path& directory) {
  const Descriptor file(open((directory / "tally").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  PCHECK(file.valid() && ftruncate(file.get(), sizeof(Tally)) == 0) << directory;
  void* start = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  PCHECK(start != MAP_FAILED);
  return {static_cast<Tally*>(start), [](Tally* tally) { munmap(tally, sizeof(Tally)); }};
}

}  // namespace warpmill::soak
