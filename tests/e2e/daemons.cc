#include "tests/e2e/daemons.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "clients/cpp/sockets.h"
#include "tests/support/eventually.h"
#include "tests/support/memfd.h"

namespace warpmill::e2e {
namespace {

namespace fs = std::filesystem;

fs::path Beside(std::string_view program) {
  return fs::read_symlink("/proc/self/exe").replace_filename(program);
}

std::string ReadFile(const fs::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

fs::path InProc(const LocalDaemon& daemon, std::string_view name) {
  return absl::StrCat("/proc/", daemon.pid(), "/", name);
}

std::vector<std::string> With(std::vector<std::string> flags, std::string flag) {
  flags.push_back(std::move(flag));
  return flags;
}

}  // namespace

std::string DeviceFlag() {
  const std::string_view device = absl::NullSafeStringView(std::getenv("WARPMILL_TEST_DEVICE"));
  return absl::StrCat("--devices=", device.empty() ? "cpu" : device, device == "cuda" ? ":0" : "");
}

bool OnGpu() { return DeviceFlag().starts_with("--devices=cuda"); }

LocalDaemon StartDaemon(std::vector<std::string> flags, std::string_view program) {
  flags.insert(flags.begin(), {DeviceFlag(), "--warm_up=false"});
  return LocalDaemon::Start({.program = Beside(program), .flags = std::move(flags)}).value();
}

bool BecomesReady(const fs::path& directory) {
  return Eventually([&] { return internal::Probe(directory).ok(); });
}

int CountInLog(const LocalDaemon& daemon, std::string_view text) {
  const std::string log = daemon.Log();
  int count = 0;
  for (size_t at = log.find(text); at != std::string::npos; at = log.find(text, at + 1)) ++count;
  return count;
}

std::string ReadProc(const LocalDaemon& daemon, std::string_view name) {
  return ReadFile(InProc(daemon, name));
}

int64_t CountInProc(const LocalDaemon& daemon, std::string_view name) {
  const fs::path path = InProc(daemon, name);
  return is_directory(path) ? std::distance(fs::directory_iterator(path), {})
                            : std::ranges::count(ReadFile(path), '\n');
}

int64_t MemoryBytes(const LocalDaemon& daemon, std::string_view line) {
  const std::string status = ReadProc(daemon, "status");
  const size_t start = status.find(absl::StrCat("\n", line, ":"));
  CHECK_NE(start, std::string::npos) << line;
  return std::stoll(status.substr(start + line.size() + 2)) * 1024;
}

std::string Scrape(const LocalDaemon& daemon) {
  const std::string bound = daemon.MetricsAddress().value();
  const sockaddr_in address = {.sin_family = AF_INET,
                               .sin_port = htons(std::stoi(bound.substr(bound.rfind(':') + 1))),
                               .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const Descriptor http(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  PCHECK(connect(http.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0);
  constexpr std::string_view kRequest = "GET /metrics HTTP/1.0\r\n\r\n";
  PCHECK(send(http.get(), kRequest.data(), kRequest.size(), MSG_NOSIGNAL) > 0);
  std::string response;
  std::array<char, 4096> piece;
  for (ssize_t size = 0; (size = recv(http.get(), piece.data(), piece.size(), 0)) > 0;) {
    response.append(piece.data(), size);
  }
  return response;
}

Process::Process(const fs::path& directory, const std::vector<std::string>& flags)
    : log_(MakeMemfd(0)) {
  std::vector<std::string> arguments = {Beside("warpmilld"), "--socket_dir=" + directory.string(),
                                        DeviceFlag(), "--warm_up=false"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  child_ = internal::ChildProcess::Start(std::move(arguments), log_.get()).value();
}

int Process::AwaitStatus() const {
  const auto exit = child_->WaitFor(absl::Minutes(1));
  return exit && !exit->signalled ? exit->code : -1;
}

std::string Process::Complaint() const {
  EXPECT_EQ(AwaitStatus(), 1);
  return ReadFile(absl::StrCat("/proc/self/fd/", log_.get()));
}

ConfiguredDaemon::ConfiguredDaemon(const Files& files, std::vector<std::string> flags)
    : daemon_(StartDaemon(With(std::move(flags), "--config=" + Publish(files)))) {}

bool ConfiguredDaemon::Change(const Files& changed) {
  const auto taken = [&] { return CountInLog(daemon_, "Reloaded "); };
  const auto heard = [&] { return taken() + CountInLog(daemon_, "Keeping the former config"); };
  const int taken_before = taken();
  const int heard_before = heard();
  Publish(changed);
  EXPECT_TRUE(Eventually([&] { return heard() > heard_before; }));
  return taken() > taken_before;
}

// Returns the path of the config.
std::string ConfiguredDaemon::Publish(const Files& changed) {
  for (const auto& [name, text] : changed) files_[name] = text;
  const fs::path version = absl::StrCat("version-", ++versions_);
  for (const auto& [name, text] : files_) scratch_.Write(version / name, text);
  fs::create_symlink(version, scratch_.path() / "next");
  fs::rename(scratch_.path() / "next", scratch_.path() / "current");
  return scratch_.path() / "current/config";
}

}  // namespace warpmill::e2e
