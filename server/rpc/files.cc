#include "server/rpc/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/descriptor.h"

namespace warpmill::rpc {
namespace {

absl::StatusOr<std::string> ReadText(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));  // May be a pipe.
  struct stat facts{};
  if (!file.valid() || fstat(file.get(), &facts) != 0) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot read ", path));
  }
  if (!S_ISREG(facts.st_mode) || std::cmp_greater(facts.st_size, Files::kMaxBytes)) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, " is not an ordinary file of at most ", Files::kMaxBytes, " bytes"));
  }
  std::string text(facts.st_size, '\0');
  const ssize_t size = read(file.get(), text.data(), text.size());
  if (size < 0) return absl::ErrnoToStatus(errno, absl::StrCat("cannot read ", path));
  text.resize(size);
  if (text.find('\0') != std::string::npos) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, " holds zero bytes, as binary files and UTF-16 do; save it as UTF-8"));
  }
  return std::string(absl::StripPrefix(text, "\xEF\xBB\xBF"));
}

}  // namespace

absl::StatusOr<std::string> Files::Read(const std::filesystem::path& path) {
  return seen_.try_emplace(path, ReadText(path)).first->second;
}

bool Files::Changed() const {
  return std::ranges::any_of(seen_,
                             [](const auto& seen) { return ReadText(seen.first) != seen.second; });
}

}  // namespace warpmill::rpc
