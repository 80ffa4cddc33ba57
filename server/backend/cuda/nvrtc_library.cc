#include "server/backend/cuda/nvrtc_library.h"

#include <dlfcn.h>
#include <malloc.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "server/backend/cuda/library.h"

namespace warpmill::backend::cuda {
namespace {

// gRPC drops a status whose message is much longer.
constexpr size_t kMaxLogSize = 4000;

absl::StatusOr<Library> OpenNvrtc() {
  absl::StatusOr<Library> library = Library::Open("libnvrtc.so.13");
  if (library.ok()) return library;
  if (auto usual = Library::Open("/usr/local/cuda/lib64/libnvrtc.so.13"); usual.ok()) return usual;
  return absl::FailedPreconditionError(absl::StrCat(
      "cannot load NVRTC (", library.status().message(),
      "); install NVRTC for CUDA 13 (cuda-nvrtc from conda-forge, or cuda-nvrtc-13-0 from NVIDIA) "
      "and, unless it is in /usr/local/cuda/lib64, add its directory to LD_LIBRARY_PATH"));
}

// The real path of the library that holds `symbol`, or an empty one.
std::filesystem::path FileOf(const void* symbol) {
  Dl_info info;
  if (dladdr(symbol, &info) == 0) return {};
  std::error_code ignored;
  return std::filesystem::canonical(info.dli_fname, ignored);
}

}  // namespace

absl::StatusOr<Nvrtc> Nvrtc::Load() {
  ASSIGN_OR_RETURN(const Library library, OpenNvrtc());
  Nvrtc nvrtc;
#define X(name) RETURN_IF_ERROR(library.Find(WARPMILL_SYMBOL(nvrtc##name), nvrtc.api_.name));
  WARPMILL_NVRTC_FUNCTIONS(X)
#undef X
  RETURN_IF_ERROR(nvrtc.Describe());
  return nvrtc;
}

absl::Status Nvrtc::Describe() {
  int major = 0;
  int minor = 0;
  RETURN_IF_ERROR(Check(api_.Version(&major, &minor)));
  // Only the file's name has the patch number.
  const std::filesystem::path file = FileOf(reinterpret_cast<const void*>(api_.Version));
  version_ = absl::StrCat(major, ".", minor, " (", file.filename().string(), ")");

  // NVRTC asks for this by name alone, which finds it in a directory that the loader does not know
  // only if it is loaded already. If it is nowhere, compiling says so.
  const std::string builtins = absl::StrCat("libnvrtc-builtins.so.", major, ".", minor);
  Library::Open((file.parent_path() / builtins).c_str()).IgnoreError();

  int count = 0;
  RETURN_IF_ERROR(Check(api_.GetNumSupportedArchs(&count)));
  architectures_.resize(count);
  return Check(api_.GetSupportedArchs(architectures_.data()));
}

absl::StatusOr<std::string> Nvrtc::Compile(std::string_view source,
                                           std::span<const EmbeddedHeader> headers,
                                           std::span<const std::string> options) const {
  std::vector<const char*> paths;
  std::vector<const char*> texts;
  for (const EmbeddedHeader& header : headers) {
    paths.push_back(header.path);
    texts.push_back(header.text);
  }
  std::vector<const char*> arguments;
  for (const std::string& option : options) arguments.push_back(option.c_str());

  nvrtcProgram program = nullptr;
  RETURN_IF_ERROR(
      Check(api_.CreateProgram(&program, std::string(source).c_str(), "kernel.cu",
                               static_cast<int>(headers.size()), texts.data(), paths.data())));
  const absl::Cleanup destroy = [&] {
    api_.DestroyProgram(&program);
    malloc_trim(0);  // Or the arena of each thread that ever compiled would keep some 20 MB.
  };

  const absl::Status compiled =
      Check(api_.CompileProgram(program, static_cast<int>(arguments.size()), arguments.data()));
  if (!compiled.ok()) {
    ASSIGN_OR_RETURN(const std::string log, Log(program));
    return absl::InternalError(absl::StrCat(compiled.message(), "\n", log));
  }

  size_t size = 0;
  RETURN_IF_ERROR(Check(api_.GetCUBINSize(program, &size)));
  std::string cubin(size, '\0');
  RETURN_IF_ERROR(Check(api_.GetCUBIN(program, cubin.data())));
  return cubin;
}

absl::Status Nvrtc::Check(nvrtcResult result) const {
  if (result == NVRTC_SUCCESS) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("NVRTC failed: ", api_.GetErrorString(result)));
}

absl::StatusOr<std::string> Nvrtc::Log(nvrtcProgram program) const {
  size_t size = 0;  // With the terminator.
  RETURN_IF_ERROR(Check(api_.GetProgramLogSize(program, &size)));
  std::string log(size, '\0');
  RETURN_IF_ERROR(Check(api_.GetProgramLog(program, log.data())));
  return log.substr(0, std::min(log.find('\0'), kMaxLogSize));
}

}  // namespace warpmill::backend::cuda
