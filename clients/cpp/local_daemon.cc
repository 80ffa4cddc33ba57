#include "warpmill/local_daemon.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/descriptor.h"
#include "base/status.h"
#include "clients/cpp/child_process.h"
#include "clients/cpp/sockets.h"
#include "warpmill/client.h"

namespace warpmill {
namespace {

namespace fs = std::filesystem;
using internal::ChildProcess;

constexpr std::string_view kProgram = "warpmilld";

absl::StatusOr<std::string> FindProgram(const std::string& given) {
  if (!given.empty()) {
    if (access(given.c_str(), X_OK) == 0) return given;
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot run ", given));
  }
  std::error_code ignored;
  std::vector<std::string> directories =
      absl::StrSplit(absl::NullSafeStringView(getenv("PATH")), ':');
  directories.insert(directories.begin(),
                     fs::read_symlink("/proc/self/exe", ignored).parent_path());
  for (const std::string& directory : directories) {
    std::string path = absl::StrCat(directory, "/", kProgram);
    if (!directory.empty() && access(path.c_str(), X_OK) == 0) return path;
  }
  return absl::NotFoundError(absl::StrCat(
      kProgram,
      " is neither beside this program nor on PATH; build or install it, or give its path"));
}

absl::StatusOr<std::string> MakeDirectory() {
  constexpr size_t kLongestParent = 64;  // A socket's whole path must fit in 108 bytes.
  std::string_view parent = absl::NullSafeStringView(getenv("TMPDIR"));
  if (!parent.starts_with('/') || parent.size() > kLongestParent) parent = "/tmp";
  std::string path = absl::StrCat(parent, "/warpmill-XXXXXX");
  if (mkdtemp(path.data()) != nullptr) return path;
  return absl::ErrnoToStatus(errno, absl::StrCat("cannot make a directory in ", parent));
}

std::string Describe(ChildProcess::Exit exit) {
  if (!exit.signalled) return absl::StrCat("exited with status ", exit.code);
  return absl::StrCat("was ended by signal ", exit.code, " (", strsignal(exit.code), ")");
}

absl::Status Failure(absl::StatusCode code, std::string_view what, std::string_view log) {
  constexpr size_t kTail = 4000;
  log = absl::StripAsciiWhitespace(log.substr(log.size() - std::min(log.size(), kTail)));
  return {code, absl::StrCat(kProgram, " ", what, log.empty() ? "" : "; its log ends:\n", log)};
}

}  // namespace

struct LocalDaemon::Parts {
  ~Parts() {
    if (process) process->Terminate(kGrace);
    std::error_code ignored;
    fs::remove_all(directory, ignored);
  }

  std::string directory;
  Descriptor log;  // Has no name, so that the daemon can remove the directory if this process dies.
  std::unique_ptr<ChildProcess> process;
};

absl::StatusOr<LocalDaemon> LocalDaemon::Start(const LocalDaemonOptions& options) {
  ASSIGN_OR_RETURN(const std::string program, FindProgram(options.program));
  LocalDaemon daemon(std::make_unique<Parts>());
  Parts& parts = *daemon.parts_;
  ASSIGN_OR_RETURN(parts.directory, MakeDirectory());

  parts.log = Descriptor(memfd_create("warpmilld.log", MFD_CLOEXEC));
  if (!parts.log.valid()) return absl::ErrnoToStatus(errno, "cannot create the daemon's log");
  std::vector<std::string> arguments = {program, "--socket_dir=" + parts.directory, "--temporary"};
  arguments.insert(arguments.end(), options.flags.begin(), options.flags.end());
  const int output = options.show_log ? STDERR_FILENO : parts.log.get();
  ASSIGN_OR_RETURN(parts.process, ChildProcess::Start(std::move(arguments), output));

  const absl::Time deadline = absl::Now() + options.start_timeout;
  while (!internal::Probe(parts.directory).ok()) {
    if (const auto exit = parts.process->WaitFor(absl::Milliseconds(2))) {
      return Failure(absl::StatusCode::kUnavailable, Describe(*exit) + " before it was ready",
                     daemon.Log());
    }
    if (absl::Now() > deadline) {
      return Failure(absl::StatusCode::kDeadlineExceeded,
                     "was not ready after " + absl::FormatDuration(options.start_timeout),
                     daemon.Log());
    }
  }
  return daemon;
}

LocalDaemon::LocalDaemon(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
LocalDaemon::LocalDaemon(LocalDaemon&&) noexcept = default;
LocalDaemon& LocalDaemon::operator=(LocalDaemon&&) noexcept = default;
LocalDaemon::~LocalDaemon() = default;

absl::StatusOr<Client> LocalDaemon::Connect() const {
  return Client::Connect({.address = address(), .use_environment = false});
}

const std::string& LocalDaemon::address() const { return parts_->directory; }

pid_t LocalDaemon::pid() const { return parts_->process->pid(); }

std::string LocalDaemon::Log() const {
  std::ifstream file(absl::StrCat("/proc/self/fd/", parts_->log.get()));
  return {std::istreambuf_iterator<char>(file), {}};
}

absl::StatusOr<std::string> LocalDaemon::BoundAddress(std::string_view label) const {
  const std::string marker = absl::StrCat(" ", label, "=");
  const std::string log = Log();
  const size_t at = log.find(marker);
  if (at == std::string::npos) {
    return Failure(absl::StatusCode::kNotFound, absl::StrCat("has logged no ", label, " address"),
                   log);
  }
  const size_t start = at + marker.size();
  return log.substr(start, log.find_first_of(" ,;\n", start) - start);
}

absl::Status LocalDaemon::Stop(absl::Duration grace) {
  const ChildProcess::Exit exit = parts_->process->Terminate(grace);
  if (!exit.signalled && exit.code == 0) return absl::OkStatus();
  return Failure(absl::StatusCode::kInternal, Describe(exit), Log());
}

}  // namespace warpmill
