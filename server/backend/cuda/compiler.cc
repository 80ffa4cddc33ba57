#include "server/backend/cuda/compiler.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "server/backend/cuda/compile_helper.h"
#include "server/backend/cuda/disk_cache.h"
#include "server/backend/cuda/embedded_headers.h"
#include "server/backend/cuda/nvrtc_library.h"

namespace warpmill::backend::cuda {
namespace {

// Starting a helper takes about as long as one kernel spends in the front end.
constexpr int kPlaces = 2;

std::vector<std::string> NvrtcOptions(int architecture) {
  return {
      "--std=c++20",         absl::StrCat("--gpu-architecture=sm_", architecture),
      "-default-device",      // A generic lambda does not take on the space of its function.
      "--fmad=false",         // Every product is rounded, as on the CPU.
      "--minimal",            // Spares the front end, which only one thread at a time may run.
      "--no-source-include",  // Only the embedded headers, which the cache's keys cover.
      "--no-cache",           // NVRTC's own cache would start the driver, and write under $HOME.
  };
}

std::string ContextDigest(const Nvrtc& nvrtc, std::span<const std::string> options) {
  std::vector<std::string_view> parts(options.begin(), options.end());
  parts.push_back(nvrtc.version());
  for (const EmbeddedHeader& header : EmbeddedHeaders()) {
    parts.insert(parts.end(), {header.path, header.text});
  }
  return Digest(parts);
}

// Null if kernels are not to be kept, or cannot be.
absl::StatusOr<std::unique_ptr<DiskCache>> OpenCache(const Compiler::Options& options) {
  if (options.cache_directory.empty()) return nullptr;
  absl::StatusOr<DiskCache> cache =
      DiskCache::Open(options.cache_directory, options.max_cache_bytes);
  if (cache.ok()) return std::make_unique<DiskCache>(*std::move(cache));
  if (!absl::IsUnavailable(cache.status())) return cache.status();
  LOG(WARNING) << cache.status().message() << "; kernels will be compiled again after a restart";
  return nullptr;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Compiler>> Compiler::Create(const Options& options) {
  ASSIGN_OR_RETURN(Nvrtc nvrtc, Nvrtc::Load());
  if (!std::ranges::contains(nvrtc.architectures(), options.architecture)) {
    return absl::FailedPreconditionError(
        absl::StrCat("NVRTC ", nvrtc.version(), " cannot compile for sm_", options.architecture,
                     ", only for sm_", absl::StrJoin(nvrtc.architectures(), ", sm_"),
                     "; a newer GPU needs a newer NVRTC"));
  }
  ASSIGN_OR_RETURN(std::unique_ptr<DiskCache> cache, OpenCache(options));
  return absl::WrapUnique(new Compiler(std::move(nvrtc), std::move(cache), options));
}

Compiler::Compiler(Nvrtc nvrtc, std::unique_ptr<DiskCache> cache, const Options& options)
    : nvrtc_(std::make_unique<Nvrtc>(std::move(nvrtc))),
      cache_(std::move(cache)),
      architecture_(options.architecture),
      helper_(options.helper),
      options_(NvrtcOptions(architecture_)),
      context_(ContextDigest(*nvrtc_, options_)),
      places_(kPlaces) {}

Compiler::~Compiler() = default;

absl::Status Compiler::Help(int architecture) {
  ASSIGN_OR_RETURN(const Nvrtc nvrtc, Nvrtc::Load());
  return AnswerAsHelper([&](std::string_view source) {
    return nvrtc.Compile(source, EmbeddedHeaders(), NvrtcOptions(architecture));
  });
}

absl::StatusOr<Compiler::Binary> Compiler::Compile(std::string_view source) const {
  const std::string key = Digest(std::array<std::string_view, 2>{context_, source});
  if (std::optional<std::string> cubin = cache_ ? cache_->Find(key) : std::nullopt) {
    return Binary{.cubin = *std::move(cubin), .from_cache = true};
  }
  ASSIGN_OR_RETURN(std::string cubin, CompileAfresh(source));
  if (const absl::Status kept = cache_ ? cache_->Insert(key, cubin) : absl::OkStatus();
      !kept.ok()) {
    LOG_EVERY_N_SEC(WARNING, 600) << kept.message();
  }
  return Binary{.cubin = std::move(cubin), .from_cache = false};
}

absl::StatusOr<std::string> Compiler::CompileAfresh(std::string_view source) const {
  const bool placed = places_.try_acquire();
  const absl::Cleanup leave = [&] { places_.release(placed ? 1 : 0); };
  if (!placed && !helper_.empty()) {
    absl::StatusOr<std::string> cubin = AskHelper(helper_, architecture_, source);
    if (cubin.ok()) return cubin;
    // A job must not fail for want of a process. If the source is wrong, this will have the log.
    LOG_EVERY_N_SEC(WARNING, 600) << "A helper did not compile its kernel: " << cubin.status();
  }
  return nvrtc_->Compile(source, EmbeddedHeaders(), options_);
}

}  // namespace warpmill::backend::cuda
