#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <stop_token>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "server/rpc/files.h"
#include "server/rpc/policy.h"

namespace warpmill::rpc {

// The file that --config names, and those that it names in turn. One thread at a time.
class ConfigFile {
 public:
  static constexpr std::chrono::milliseconds kPollPeriod{1000};
  // A change counts once it has lasted so long. A file that is being rewritten in place may be
  // right as far as it goes, and must not be taken for one that drops tenants.
  static constexpr std::chrono::milliseconds kSettleTime{250};

  // `listens` is whether the daemon serves on TCP.
  ConfigFile(std::filesystem::path path, bool listens)
      : path_(std::move(path)), listens_(listens) {}

  // The policy to start with. An empty path gives the default one.
  absl::StatusOr<Policy> Load();
  // In place of Load(), for a daemon that replaces one whose policy had these sources. The files
  // count as a change: if they are wrong, that policy stays.
  absl::StatusOr<Policy> Resume(std::string_view sources);

  // Follows either. Until `stop`, applies each change that is right, and logs each that is not.
  void Watch(const std::stop_token& stop, const std::function<void(Policy)>& apply);

 private:
  absl::StatusOr<Policy> Read(Files& files) const;

  std::filesystem::path path_;
  bool listens_;
  Files files_;
};

}  // namespace warpmill::rpc
