// Compiles CUDA C++ with NVRTC, through a cache on disk. It needs no GPU and no driver.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace warpmill::backend::cuda {

// Thread-safe.
class Compiler {
 public:
  struct Options {
    int architecture;  // Such as 90 for sm_90.
    // If empty, nothing is kept on disk.
    std::filesystem::path cache_directory;
  };

  struct Binary {
    std::string cubin;
    bool from_cache;
  };

  static absl::StatusOr<std::unique_ptr<Compiler>> Create(const Options& options);
  ~Compiler();

  // `source` may include any header under kernels/, by its path from the top of the project.
  absl::StatusOr<Binary> Compile(std::string_view source) const;
};

}  // namespace warpmill::backend::cuda
