// Starting a real warpmilld, and looking at it from outside.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "clients/cpp/child_process.h"
#include "tests/unit/backend/scratch_directory.h"
#include "warpmill/local_daemon.h"

namespace warpmill::e2e {

// "--devices=" and WARPMILL_TEST_DEVICE, or else the CPU. Of several GPUs, it takes the first.
std::string DeviceFlag();
bool OnGpu();

// `program` lies beside the test.
LocalDaemon StartDaemon(std::vector<std::string> flags = {},
                        std::string_view program = "warpmilld");
bool BecomesReady(const std::filesystem::path& directory);

int CountInLog(const LocalDaemon& daemon, std::string_view text);
// A file under the daemon's /proc/PID.
std::string ReadProc(const LocalDaemon& daemon, std::string_view name);
// How many entries a directory there has, or lines a file.
int64_t CountInProc(const LocalDaemon& daemon, std::string_view name);
// A line of its status there, such as "VmRSS".
int64_t MemoryBytes(const LocalDaemon& daemon, std::string_view line);
// The response to GET /metrics, with its headers.
std::string Scrape(const LocalDaemon& daemon);

// A warpmilld on a socket directory of the test's choosing.
class Process {
 public:
  explicit Process(const std::filesystem::path& directory,
                   const std::vector<std::string>& flags = {});

  // Of one that must exit by itself.
  int AwaitStatus() const;
  // The log of one that must exit by itself, with status 1.
  std::string Complaint() const;

 private:
  Descriptor log_;
  std::unique_ptr<internal::ChildProcess> child_;
};

// A daemon whose --config is the file "config" of a directory. Its files change all at once, by the
// swap of a symbolic link, as those of a Kubernetes volume do.
class ConfiguredDaemon {
 public:
  using Files = std::map<std::string, std::string>;

  explicit ConfiguredDaemon(const Files& files, std::vector<std::string> flags = {});

  LocalDaemon& operator*() { return daemon_; }
  LocalDaemon* operator->() { return &daemon_; }

  // Replaces some files, and returns whether the daemon took the change or refused it.
  bool Change(const Files& changed);

 private:
  std::string Publish(const Files& changed);

  backend::ScratchDirectory scratch_;
  Files files_;
  int versions_ = 0;
  LocalDaemon daemon_;
};

}  // namespace warpmill::e2e
