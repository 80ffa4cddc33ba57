#include "server/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <optional>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/descriptor.h"
#include "base/file_contents.h"

namespace warpmill {
namespace {

using Endpoints = rpc::Server::Endpoints;

// The variables in which a daemon leaves numbers to the one that replaces it: its ports, and the
// descriptor of a memfd with its config, which is too large and too secret for a variable.
constexpr std::string_view kFormerPrefix = "WARPMILLD_FORMER_";
constexpr char kConfigVariable[] = "WARPMILLD_FORMER_CONFIG_FD";
constexpr std::array kPortVariables = {
    std::pair("WARPMILLD_FORMER_TCP_PORT", &Endpoints::tcp),
    std::pair("WARPMILLD_FORMER_METRICS_PORT", &Endpoints::metrics),
    std::pair("WARPMILLD_FORMER_HEALTH_PORT", &Endpoints::health)};

std::optional<int> FormerNumber(const char* variable) {
  int number = 0;
  if (!absl::SimpleAtoi(absl::NullSafeStringView(getenv(variable)), &number)) return std::nullopt;
  return number;
}

// It stays open across an exec. Not valid if the system refuses.
Descriptor LeaveConfig(std::string_view config) {
  Descriptor memfd(memfd_create("config", 0));
  if (memfd.valid() && SetContents(memfd.get(), config)) return memfd;
  PLOG(WARNING) << "Cannot pass on the config";
  return {};
}

std::optional<std::string> TakeConfig() {
  const Descriptor memfd(FormerNumber(kConfigVariable).value_or(-1));
  if (!memfd.valid()) return std::nullopt;
  return GetContents(memfd.get());
}

std::set<int> OpenDescriptors() {
  const std::unique_ptr<DIR, int (*)(DIR*)> list(opendir("/proc/self/fd"), closedir);
  std::set<int> descriptors;
  while (const dirent* entry = list != nullptr ? readdir(list.get()) : nullptr) {
    if (int fd = 0; absl::SimpleAtoi(entry->d_name, &fd) && fd != dirfd(list.get())) {
      descriptors.insert(fd);
    }
  }
  return descriptors;
}

std::vector<std::string> NextEnvironment(const Endpoints& endpoints, const Descriptor& config) {
  std::vector<std::string> environment = {absl::StrCat(kConfigVariable, "=", config.get())};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with(kFormerPrefix)) environment.emplace_back(*entry);
  }
  for (const auto& [variable, member] : kPortVariables) {
    if (const auto& bound = endpoints.*member) {
      environment.push_back(absl::StrCat(variable, "=", bound->port));
    }
  }
  return environment;
}

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& each : strings) pointers.push_back(each.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Process::Process(std::vector<std::string> arguments)
    : arguments_(std::move(arguments)),
      former_config_(TakeConfig()),
      inherited_(OpenDescriptors()) {
  umask(S_IRWXG | S_IRWXO);  // Sockets and cached kernels are for this user alone.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;  // The usual 1,024 are fewer than the clients allowed.
    setrlimit(RLIMIT_NOFILE, &files);
  }
  mallopt(M_ARENA_MAX, 16);  // Not 8 for each core: each keeps megabytes that no trim gives back.
  std::signal(SIGPIPE, SIG_IGN);
  prctl(PR_SET_NAME, program_invocation_short_name);  // After Restart() it would be "exe".
}

Endpoints Process::KeepPorts(Endpoints endpoints) {
  for (const auto& [variable, member] : kPortVariables) {
    std::optional<rpc::Endpoint>& wanted = endpoints.*member;
    if (wanted && wanted->port == 0) wanted->port = FormerNumber(variable).value_or(0);
  }
  return endpoints;
}

void Process::Notify(std::string_view state) {
  const std::string_view path = absl::NullSafeStringView(getenv("NOTIFY_SOCKET"));
  if (path.empty()) return;
  sockaddr_un address = {.sun_family = AF_UNIX};
  const size_t size = path.copy(address.sun_path, sizeof(address.sun_path));
  if (path.starts_with('@')) address.sun_path[0] = '\0';  // In the abstract namespace.
  const Descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  PLOG_IF(WARNING, sendto(sender.get(), state.data(), state.size(), MSG_NOSIGNAL,
                          reinterpret_cast<const sockaddr*>(&address),
                          offsetof(sockaddr_un, sun_path) + size) < 0)
      << "Cannot notify " << path;
}

void Process::Restart(const Endpoints& endpoints, std::string_view config) const {
  // One that a library left open could keep a port, or the lost context and all its memory.
  for (const int fd : OpenDescriptors()) {
    if (!inherited_.contains(fd)) fcntl(fd, F_SETFD, FD_CLOEXEC);
  }
  std::signal(SIGCHLD, SIG_IGN);  // Nobody will wait for the compile helpers that this ends.
  const Descriptor left = LeaveConfig(config);
  std::vector<std::string> arguments = arguments_;
  std::vector<std::string> environment = NextEnvironment(endpoints, left);
  execve("/proc/self/exe", Pointers(arguments).data(), Pointers(environment).data());
  PLOG(ERROR) << "Cannot restart";
  std::_Exit(EXIT_FAILURE);
}

}  // namespace warpmill
