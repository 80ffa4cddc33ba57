// warpmilld: flags and wiring.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/flags/usage_config.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/address.h"
#include "base/status.h"
#include "server/backend/cuda/compiler.h"
#include "server/devices.h"
#include "server/engine/engine.h"
#include "server/log.h"
#include "server/process.h"
#include "server/rpc/config_file.h"
#include "server/rpc/endpoint.h"
#include "server/rpc/probe.h"
#include "server/rpc/server.h"
#include "server/rpc/socket_directory.h"
#include "server/watchdog.h"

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
ABSL_FLAG(std::string, socket_group, "",
          "A group, by name or number, whose members may use the sockets too.");
ABSL_FLAG(std::string, config, "",
          "A file of tenants, quotas and TLS: a warpmill.v1.Config in text format. Changes to it "
          "take effect without a restart.");
ABSL_FLAG(std::optional<warpmill::rpc::Endpoint>, listen, std::nullopt,
          "HOST:PORT for remote clients. The config must give TLS, and tokens or a client CA.");
ABSL_FLAG(std::optional<warpmill::rpc::Endpoint>, metrics, std::nullopt,
          "HOST:PORT for Prometheus, at /metrics in plain HTTP.");
ABSL_FLAG(std::optional<warpmill::rpc::Endpoint>, health, std::nullopt,
          "HOST:PORT for probes: gRPC health alone, in plain text.");
ABSL_FLAG(bool, probe, false,
          "Start no daemon, but exit with 0 if the one at --socket_dir is serving, and else 1.");
ABSL_FLAG(std::string, devices, "auto",
          "cuda (all GPUs), cpu, a list such as cuda:0,cuda:2, or auto: cuda if there is a GPU, "
          "and else cpu. A device that is listed twice is two that split its memory.");
ABSL_FLAG(std::optional<uint64_t>, memory_limit, std::nullopt,
          "Bytes of each device's memory for jobs and resident arrays. By default, nearly all that "
          "is free on a GPU, or half of the host's memory on the CPU.");
ABSL_FLAG(std::optional<uint64_t>, shared_limit, std::nullopt,
          "Bytes of clients' shared memory to map and pin. By default, half of the host's memory "
          "that CPU devices leave.");
ABSL_FLAG(std::optional<absl::Duration>, stuck_after, std::nullopt,
          "Restart if a device takes so long over one step; 0 is never. By default, 60s on GPUs "
          "and never on the CPU.");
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
          "For tuning: replace tuning policies, as in \"scan=256,3;sort=0,0,24\".");
ABSL_FLAG(std::optional<int>, compile_for, std::nullopt,
          "For the daemon's own use: compile one kernel for this architecture, and exit.");

namespace warpmill {
namespace {

DeviceOptions DeviceFlags() {
  const std::string cache = absl::GetFlag(FLAGS_kernel_cache);
  return {.names = absl::GetFlag(FLAGS_devices),
          .memory_limit = absl::GetFlag(FLAGS_memory_limit),
          .shared_limit = absl::GetFlag(FLAGS_shared_limit),
          .cuda = {.cache_directory = cache,
                   .compile_helper = "/proc/self/exe",
                   .warm_up = absl::GetFlag(FLAGS_warm_up),
                   .policy_architecture = absl::GetFlag(FLAGS_policy_architecture),
                   .policy_overrides = absl::GetFlag(FLAGS_policy_overrides)},
          // An unsafe cache is refused. One that nobody asked for must not stop the daemon.
          .cache_is_optional = !cache.empty() && cache == DefaultKernelCache()};
}

absl::StatusOr<engine::Options> EngineOptions(const Devices& devices, Watchdog& watchdog) {
  engine::Options options = {
      .max_region_bytes = devices.shared_limit,
      .on_fault = [&watchdog](const absl::Status& cause) { watchdog.ReportFault(cause); }};
  const absl::Duration stuck =
      absl::GetFlag(FLAGS_stuck_after).value_or(absl::Seconds(devices.are_gpus ? 60 : 0));
  if (stuck < absl::ZeroDuration() || stuck > absl::Hours(24)) {
    return absl::InvalidArgumentError(
        absl::StrCat("--stuck_after is ", stuck, "; give at most 24h, or 0 for never"));
  }
  if (stuck > absl::ZeroDuration()) options.stuck_after = absl::ToChronoNanoseconds(stuck);
  return options;
}

Watchdog::Options WatchdogOptions() {
  constexpr absl::Duration kWindDown = absl::Seconds(10);  // For cancelled work, and the device.
  return {
      .patience = std::max(absl::GetFlag(FLAGS_drain_timeout), absl::ZeroDuration()) + kWindDown,
      .temporary = absl::GetFlag(FLAGS_temporary)};
}

void LogStart(const rpc::SocketDirectory& directory, const Devices& devices,
              const rpc::Server::Endpoints& endpoints) {
  const auto field = [](std::string_view name, const std::optional<rpc::Endpoint>& endpoint) {
    return endpoint ? absl::StrCat(" ", name, "=", *endpoint) : "";
  };
  LOG(INFO) << "Serving " << directory.path().native() << " on " << devices.description
            << field("tcp", endpoints.tcp) << field("metrics", endpoints.metrics)
            << field("health", endpoints.health);
}

absl::Status Serve(std::vector<std::string> arguments) {
  const Process process(std::move(arguments));
  Watchdog::BlockSignals(WatchdogOptions());
  const rpc::Server::Endpoints endpoints =
      Process::KeepPorts({.tcp = absl::GetFlag(FLAGS_listen),
                          .metrics = absl::GetFlag(FLAGS_metrics),
                          .health = absl::GetFlag(FLAGS_health)});
  rpc::ConfigFile config(absl::GetFlag(FLAGS_config), endpoints.tcp.has_value());
  const std::optional<std::string>& former = process.former_config();
  ASSIGN_OR_RETURN(rpc::Policy policy, former ? config.Resume(*former) : config.Load());
  ASSIGN_OR_RETURN(const auto directory,
                   rpc::SocketDirectory::Claim(absl::GetFlag(FLAGS_socket_dir),
                                               absl::GetFlag(FLAGS_socket_group)));
  Watchdog watchdog(directory, WatchdogOptions());

  ASSIGN_OR_RETURN(const Devices devices, Devices::Open(DeviceFlags()));
  ASSIGN_OR_RETURN(const engine::Options options, EngineOptions(devices, watchdog));
  engine::Engine engine(devices.pointers(), options);
  ASSIGN_OR_RETURN(const auto server,
                   rpc::Server::Start(engine, endpoints, std::move(config), std::move(policy)));
  LogStart(directory, devices, server->endpoints());  // Whoever finds it ready can read its ports.
  RETURN_IF_ERROR(server->OpenSockets(directory));
  Process::Notify("READY=1");

  if (const absl::Status fault = watchdog.AwaitStop(); !fault.ok()) {
    LOG(ERROR) << "Restarting after a fault: " << fault.message();
    server->Abandon();
    watchdog.HandOver();
    process.Restart(server->endpoints(), server->config_sources());
  }
  Process::Notify("STOPPING=1");
  const int unfinished =
      server->Drain(absl::ToChronoNanoseconds(absl::GetFlag(FLAGS_drain_timeout)));
  LOG_IF(WARNING, unfinished > 0) << "Out of time; requests cut short: " << unfinished;
  return absl::OkStatus();
}

int Conclude(std::string_view failure, const absl::Status& status) {
  LOG_IF(ERROR, !status.ok()) << failure << ": " << status.message();
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}

int Run(std::vector<std::string> arguments, const std::vector<char*>& unparsed) {
  if (unparsed.size() > 1) {
    return Conclude("Cannot start", absl::InvalidArgumentError(absl::StrCat(
                                        "\"", unparsed[1], "\" is no flag; see --help")));
  }
  if (absl::GetFlag(FLAGS_probe)) {
    return Conclude("Not serving", rpc::Probe(absl::GetFlag(FLAGS_socket_dir)));
  }
  if (const std::optional<int> architecture = absl::GetFlag(FLAGS_compile_for)) {
    return Conclude("Cannot compile", backend::cuda::Compiler::Help(*architecture));
  }
  return Conclude("Cannot start", Serve(std::move(arguments)));
}

}  // namespace
}  // namespace warpmill

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("runs sort, reduce, scan and select for the processes of a node.");
  absl::SetFlagsUsageConfig({
      .contains_help_flags = [](std::string_view file) { return file.ends_with("server/main.cc"); },
      .version_string = [] { return "warpmilld " WARPMILL_VERSION "\n"; },
  });
  const std::vector<char*> unparsed = absl::ParseCommandLine(argc, argv);
  warpmill::StartLog();
  return warpmill::Run({argv, argv + argc}, unparsed);
}
