// Compiles CUDA C++ with NVRTC, through a cache on disk. It needs no GPU and no driver.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <semaphore>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace warpmill::backend::cuda {

class DiskCache;
class Nvrtc;

// Thread-safe.
class Compiler {
 public:
  struct Options {
    int architecture;  // Such as 90 for sm_90.
    // If empty, nothing is kept on disk; likewise, with a warning, if it cannot be opened.
    std::filesystem::path cache_directory;
    size_t max_cache_bytes = size_t{256} << 20;
    // A program with these same headers, whose --compile_for=ARCHITECTURE calls Help(). If there is
    // one, it takes the kernels that would otherwise wait in line for NVRTC.
    std::string helper;
  };

  struct Binary {
    std::string cubin;
    bool from_cache;
  };

  // FAILED_PRECONDITION if NVRTC is missing or does not know the architecture, or if another user
  // could write to the cache.
  static absl::StatusOr<std::unique_ptr<Compiler>> Create(const Options& options);
  ~Compiler();

  // The whole work of a helper process.
  static absl::Status Help(int architecture);

  // `source` may include any header under kernels/, by its path from the top of the project. If it
  // does not compile, the error is INTERNAL and has the log.
  absl::StatusOr<Binary> Compile(std::string_view source) const;

 private:
  Compiler(Nvrtc nvrtc, std::unique_ptr<DiskCache> cache, const Options& options);

  absl::StatusOr<std::string> CompileAfresh(std::string_view source) const;

  const std::unique_ptr<const Nvrtc> nvrtc_;
  const std::unique_ptr<const DiskCache> cache_;  // May be null.
  const int architecture_;
  const std::string helper_;
  const std::vector<std::string> options_;
  const std::string context_;  // A digest of all but the source that a cubin depends on.
  mutable std::counting_semaphore<> places_;  // For compiles in this process.
};

}  // namespace warpmill::backend::cuda
