#include "server/rpc/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/descriptor.h"

namespace warpmill::rpc {
namespace {

constexpr std::string_view kZero("\0", 1);  // In no path, and in no text.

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
  if (text.find(kZero) != std::string::npos) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, " holds zero bytes, as binary files and UTF-16 do; save it as UTF-8"));
  }
  return absl::StrReplaceAll(absl::StripPrefix(text, "\xEF\xBB\xBF"),
                             {{"\r\n", "\n"}, {"\r", "\n"}});
}

}  // namespace

absl::StatusOr<std::string> Files::Read(const std::filesystem::path& path) {
  return seen_.try_emplace(path, ReadText(path)).first->second;
}

bool Files::Changed() const {
  return std::ranges::any_of(seen_,
                             [](const auto& seen) { return ReadText(seen.first) != seen.second; });
}

std::string Files::Pack() const {
  std::string packed;
  for (const auto& [path, text] : seen_) {
    if (text.ok()) absl::StrAppend(&packed, path.native(), kZero, *text, kZero);
  }
  return packed;
}

Files Files::Unpack(std::string_view packed) {
  const std::vector<std::string> pieces = absl::StrSplit(packed, kZero);
  Files files;
  for (size_t i = 0; i + 1 < pieces.size(); i += 2) files.seen_.emplace(pieces[i], pieces[i + 1]);
  return files;
}

}  // namespace warpmill::rpc
