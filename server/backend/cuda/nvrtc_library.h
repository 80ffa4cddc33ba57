// NVRTC, loaded when first needed so that the daemon starts on a machine without it.
#pragma once

#include <nvrtc.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/backend/cuda/embedded_headers.h"

namespace warpmill::backend::cuda {

// clang-format off
#define WARPMILL_NVRTC_FUNCTIONS(X)                                           \
  X(Version) X(GetErrorString) X(GetNumSupportedArchs) X(GetSupportedArchs)   \
  X(CreateProgram) X(CompileProgram) X(DestroyProgram)                        \
  X(GetProgramLogSize) X(GetProgramLog) X(GetCUBINSize) X(GetCUBIN)
// clang-format on

// Thread-safe.
class Nvrtc {
 public:
  static absl::StatusOr<Nvrtc> Load();

  // Tells apart the releases of NVRTC, patches included.
  const std::string& version() const { return version_; }
  // In ascending order, such as 90 for sm_90.
  const std::vector<int>& architectures() const { return architectures_; }

  // The cubin, or INTERNAL with the start of the compiler's log.
  absl::StatusOr<std::string> Compile(std::string_view source,
                                      std::span<const EmbeddedHeader> headers,
                                      std::span<const std::string> options) const;

 private:
  Nvrtc() = default;

  absl::Status Describe();
  absl::Status Check(nvrtcResult result) const;
  absl::StatusOr<std::string> Log(nvrtcProgram program) const;

  struct {
#define X(name) decltype(&nvrtc##name) name;  // NOLINT(bugprone-macro-parentheses)
    WARPMILL_NVRTC_FUNCTIONS(X)               // NOLINT(readability-identifier-naming)
#undef X
  } api_ = {};
  std::string version_;
  std::vector<int> architectures_;
};

}  // namespace warpmill::backend::cuda
