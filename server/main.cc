// warpmilld: flags and wiring.

#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/flags/usage_config.h"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "base/address.h"
#include "base/memory_limit.h"
#include "base/status.h"
#include "server/backend/cpu/open.h"
#include "server/backend/cuda/open.h"
#include "server/engine/engine.h"
#include "server/rpc/server.h"
#include "server/rpc/socket_directory.h"
#include "server/rpc/watchdog.h"

namespace {

std::string DefaultKernelCache() {
  const std::string_view cache = absl::NullSafeStringView(std::getenv("XDG_CACHE_HOME"));
  if (cache.starts_with('/')) return absl::StrCat(cache, "/warpmill");
  const std::string_view home = absl::NullSafeStringView(std::getenv("HOME"));
  return home.starts_with('/') ? absl::StrCat(home, "/.cache/warpmill") : "";
}

}  // namespace

ABSL_FLAG(std::string, socket_dir, warpmill::DefaultSocketDirectory(),
          "The directory for the daemon's sockets. Only its owner may write to it.");
ABSL_FLAG(std::string, devices, "auto",
          "cpu, cuda (the first GPU), cuda:N, or auto: cuda if there is a GPU, and else cpu.");
ABSL_FLAG(std::optional<uint64_t>, memory_limit, std::nullopt,
          "Bytes of device memory for jobs and resident arrays. By default, nearly all that is "
          "free on a GPU, or half of the host's memory on the CPU.");
ABSL_FLAG(std::optional<uint64_t>, shared_limit, std::nullopt,
          "Bytes of clients' shared memory to map and pin. By default, half of the host's memory.");
ABSL_FLAG(absl::Duration, drain_timeout, absl::Seconds(20),
          "How long work in flight may go on after SIGTERM or SIGINT.");
ABSL_FLAG(bool, temporary, false,
          "For a program's own daemon: on SIGHUP, remove the socket directory and exit at once.");
ABSL_FLAG(std::string, kernel_cache, DefaultKernelCache(),
          "The directory that keeps compiled kernels between runs. Empty keeps none.");
ABSL_FLAG(bool, warm_up, true, "Compile the common kernels in the background at start.");
ABSL_FLAG(std::optional<int>, policy_architecture, std::nullopt,
          "For testing: use the tuning policies of an older architecture, such as 75 for sm_75.");
ABSL_FLAG(std::string, policy_overrides, "",
          "For tuning: replace tuning policies, as in \"scan=256,17,6;select=256,18,6\".");

namespace warpmill {
namespace {

absl::StatusOr<std::unique_ptr<backend::Device>> OpenGpu(int ordinal) {
  backend::cuda::Options options = {
      .ordinal = ordinal,
      .capacity = absl::GetFlag(FLAGS_memory_limit),
      .cache_directory = absl::GetFlag(FLAGS_kernel_cache),
      .warm_up = absl::GetFlag(FLAGS_warm_up),
      .policy_architecture = absl::GetFlag(FLAGS_policy_architecture),
      .policy_overrides = absl::GetFlag(FLAGS_policy_overrides),
  };
  auto device = backend::cuda::Open(options);
  if (!absl::IsFailedPrecondition(device.status()) || options.cache_directory.empty() ||
      options.cache_directory != DefaultKernelCache()) {
    return device;
  }
  // An unsafe cache is refused. One that nobody asked for must not stop the daemon.
  options.cache_directory.clear();
  auto uncached = backend::cuda::Open(options);
  LOG_IF(WARNING, uncached.ok()) << "Keeping no kernels on disk: " << device.status().message();
  return uncached;
}

absl::StatusOr<std::unique_ptr<backend::Device>> OpenDevice(std::string_view name) {
  if (name == "cpu") return backend::cpu::Open(absl::GetFlag(FLAGS_memory_limit));
  if (name == "cuda") return OpenGpu(0);
  int ordinal = 0;
  if (std::string_view number = name;
      absl::ConsumePrefix(&number, "cuda:") && absl::SimpleAtoi(number, &ordinal) && ordinal >= 0) {
    return OpenGpu(ordinal);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("--devices is \"", name, "\"; give auto, cpu, cuda or cuda:N"));
}

engine::Options EngineOptions() {
  const uint64_t shared = absl::GetFlag(FLAGS_shared_limit).value_or(HostMemoryLimit() / 2);
  return {.max_region_bytes = static_cast<int64_t>(std::min<uint64_t>(shared, INT64_MAX))};
}

rpc::Watchdog::Options WatchdogOptions() {
  constexpr absl::Duration kWindDown = absl::Seconds(10);  // For cancelled work, and the device.
  return {
      .patience = std::max(absl::GetFlag(FLAGS_drain_timeout), absl::ZeroDuration()) + kWindDown,
      .temporary = absl::GetFlag(FLAGS_temporary)};
}

// Comes before any thread.
void PrepareProcess() {
  umask(S_IRWXG | S_IRWXO);  // Sockets and cached kernels are for this user alone.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;  // The usual 1,024 are fewer than the clients allowed.
    setrlimit(RLIMIT_NOFILE, &files);
  }
  std::signal(SIGPIPE, SIG_IGN);
  rpc::Watchdog::BlockSignals(WatchdogOptions());
}

absl::Status Serve() {
  PrepareProcess();
  ASSIGN_OR_RETURN(const auto directory,
                   rpc::SocketDirectory::Claim(absl::GetFlag(FLAGS_socket_dir)));
  rpc::Watchdog watchdog(directory, WatchdogOptions());

  std::string devices = absl::GetFlag(FLAGS_devices);
  std::string_view remark;
  if (devices == "auto") {
    ASSIGN_OR_RETURN(const int gpus, backend::cuda::CountDevices());
    devices = gpus > 0 ? "cuda" : "cpu";
    if (gpus == 0) remark = ", because this machine has no GPU";
  }
  ASSIGN_OR_RETURN(const auto device, OpenDevice(devices));
  engine::Engine engine(*device, EngineOptions());
  ASSIGN_OR_RETURN(const auto server, rpc::Server::Start(directory, engine));
  LOG(INFO) << "Serving " << directory.path().native() << " on " << device->name() << remark;

  watchdog.AwaitStop();
  const int unfinished =
      server->Drain(absl::ToChronoNanoseconds(absl::GetFlag(FLAGS_drain_timeout)));
  LOG_IF(WARNING, unfinished > 0) << "Out of time; requests cut short: " << unfinished;
  return absl::OkStatus();
}

}  // namespace
}  // namespace warpmill

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("runs sort, reduce, scan and select for the processes of a node.");
  absl::SetFlagsUsageConfig({
      .contains_help_flags = [](std::string_view file) { return file.ends_with("server/main.cc"); },
      .version_string = [] { return "warpmilld " WARPMILL_VERSION "\n"; },
  });
  const std::vector<char*> arguments = absl::ParseCommandLine(argc, argv);
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfo);

  const absl::Status status = arguments.size() == 1
                                  ? warpmill::Serve()
                                  : absl::InvalidArgumentError(absl::StrCat(
                                        "\"", arguments[1], "\" is no flag; see --help"));
  if (status.ok()) return EXIT_SUCCESS;
  LOG(ERROR) << "Cannot start: " << status.message();
  return EXIT_FAILURE;
}
