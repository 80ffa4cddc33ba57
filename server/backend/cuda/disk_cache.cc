#include "server/backend/cuda/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <openssl/sha.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <system_error>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/status.h"

namespace warpmill::backend::cuda {
namespace {

constexpr size_t kDigestSize = size_t{2} * SHA256_DIGEST_LENGTH;
constexpr std::string_view kSuffix = ".kernel";

std::string FileName(std::string_view key) { return absl::StrCat(key, kSuffix); }

// True of unfinished entries too, so that those of a process that died are evicted in their turn.
bool IsEntry(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == kDigestSize &&
         name.substr(kDigestSize).starts_with(kSuffix);
}

// A file holds this and then the value.
std::string Checksum(std::string_view key, std::string_view value) {
  return Digest(std::array{key, value});
}

// Like `mkdir -p`, but every directory that it makes is private. Opening the last reports failures.
void MakeDirectories(const std::filesystem::path& directory) {
  std::filesystem::path prefix;
  for (const std::filesystem::path& name : directory) mkdir((prefix /= name).c_str(), S_IRWXU);
}

struct Entry {
  absl::Time last_use;
  size_t size;
  std::string name;
};

absl::StatusOr<std::vector<Entry>> ListEntries(int directory) {
  dirent** names = nullptr;
  const int count = scandirat(directory, ".", &names, nullptr, nullptr);
  if (count < 0) return absl::ErrnoToStatus(errno, "cannot list the kernel cache");
  std::vector<Entry> entries;
  for (dirent* name : std::span(names, count)) {
    struct stat file;
    if (IsEntry(name->d_name) &&
        fstatat(directory, name->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0) {
      entries.push_back(
          {absl::TimeFromTimespec(file.st_mtim), static_cast<size_t>(file.st_size), name->d_name});
    }
    std::free(name);
  }
  std::free(static_cast<void*>(names));
  return entries;
}

}  // namespace

std::string Digest(std::span<const std::string_view> parts) {
  std::string message;
  for (const std::string_view part : parts) absl::StrAppend(&message, part.size(), ":", part);
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  CHECK(SHA256(reinterpret_cast<const unsigned char*>(message.data()), message.size(),
               reinterpret_cast<unsigned char*>(digest.data())) != nullptr);
  return absl::BytesToHexString(digest);
}

absl::StatusOr<DiskCache> DiskCache::Open(const std::filesystem::path& directory,
                                          size_t max_bytes) {
  MakeDirectories(directory);
  Descriptor opened(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat status;
  if (!opened.valid() || fstat(opened.get(), &status) != 0) {
    const std::string reason = std::generic_category().message(errno);
    return absl::UnavailableError(
        absl::StrCat("cannot create or open the kernel cache ", directory.string(), ": ", reason));
  }
  if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return absl::FailedPreconditionError(absl::StrCat(
        "other users can write to the kernel cache ", directory.string(), "; give it to user ",
        geteuid(), " with mode 0700, or name another directory"));
  }
  return DiskCache(std::move(opened), max_bytes);
}

std::optional<std::string> DiskCache::Find(std::string_view key) const {
  const Descriptor file(openat(directory_.get(), FileName(key).c_str(),
                               O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status;
  if (!file.valid() || fstat(file.get(), &status) != 0 || status.st_uid != geteuid()) {
    return std::nullopt;
  }
  const auto size = static_cast<size_t>(status.st_size);
  if (size < kDigestSize || size > max_bytes_) return std::nullopt;
  std::string contents(size, '\0');
  if (read(file.get(), contents.data(), size) != status.st_size) return std::nullopt;

  std::string value = contents.substr(kDigestSize);
  if (!contents.starts_with(Checksum(key, value))) return std::nullopt;
  futimens(file.get(), nullptr);  // The time of modification serves as that of the last use.
  return value;
}

absl::Status DiskCache::Insert(std::string_view key, std::string_view value) const {
  if (kDigestSize + value.size() > max_bytes_) return absl::OkStatus();
  RETURN_IF_ERROR(Write(FileName(key), absl::StrCat(Checksum(key, value), value)));
  return Evict();
}

// There is no fsync: an entry that a crash leaves incomplete fails its checksum.
absl::Status DiskCache::Write(const std::string& name, std::string_view contents) const {
  const int directory = directory_.get();
  const std::string draft = absl::StrCat(name, ".", absl::Hex(std::random_device()()));
  const Descriptor file(
      openat(directory, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file.valid()) return absl::ErrnoToStatus(errno, "cannot add to the kernel cache");

  errno = ENOSPC;  // For a short write, which sets none.
  if (write(file.get(), contents.data(), contents.size()) == std::ssize(contents) &&
      renameat(directory, draft.c_str(), directory, name.c_str()) == 0) {
    return absl::OkStatus();
  }
  absl::Status failure = absl::ErrnoToStatus(errno, "cannot write to the kernel cache");
  unlinkat(directory, draft.c_str(), 0);
  return failure;
}

absl::Status DiskCache::Evict() const {
  ASSIGN_OR_RETURN(std::vector<Entry> entries, ListEntries(directory_.get()));
  std::ranges::sort(entries, std::greater(), &Entry::last_use);
  size_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.size;
    if (total > max_bytes_) unlinkat(directory_.get(), entry.name.c_str(), 0);
  }
  return absl::OkStatus();
}

}  // namespace warpmill::backend::cuda
