// Keeps a private daemon under a mixed load from client processes, which it kills at random. Fails
// on a wrong answer, an unexpected error, a restart of the daemon, or a leak.
#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/log/initialize.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "clients/cpp/child_process.h"
#include "tests/soak/footprint.h"
#include "tests/soak/problem.h"
#include "tests/soak/tally.h"
#include "tests/soak/worker.h"
#include "tests/support/site.h"
#include "warpmill/local_daemon.h"

ABSL_FLAG(int, seconds, 60, "How long to run, after a warm-up of a quarter as long, up to 15 s.");
ABSL_FLAG(int, clients, 8, "How many client processes run at once.");
ABSL_FLAG(std::string, devices, "auto", "The daemon's --devices.");
ABSL_FLAG(uint64_t, seed, 1, "Decides each client's jobs, though not their timing.");
ABSL_FLAG(std::optional<int64_t>, max_length, std::nullopt,
          "The most elements in an input. By default 2^25 on a GPU, and 2^20 on the CPU.");
ABSL_FLAG(std::string, daemon_log, "", "Write the daemon's log to this file at the end.");
ABSL_FLAG(std::vector<std::string>, client_of, {},
          "Internal: be a client, given SITE,ROLE,SOCKET_DIRECTORY,TCP_ADDRESS.");

namespace warpmill::soak {
namespace {

using internal::ChildProcess;

// For clients to leave, and for the daemon to let go of what they held.
constexpr absl::Duration kPatience = absl::Seconds(45);

// Clients take these in turn.
struct Role {
  enum class Proof : uint8_t { kToken, kCertificate, kUid };
  const char* tenant;
  Proof proof;
  bool remote;
};
constexpr Role kRoles[] = {
    {"ash", Role::Proof::kToken, false},   {"birch", Role::Proof::kToken, true},
    {"own", Role::Proof::kUid, false},     {"cedar", Role::Proof::kCertificate, true},
    {"birch", Role::Proof::kToken, false}, {"cedar", Role::Proof::kToken, false},
};

absl::Status RunClient(const std::vector<std::string>& where) {
  size_t turn = 0;
  CHECK(where.size() == 4 && absl::SimpleAtoi(where[1], &turn));
  const std::filesystem::path site = where[0];
  const Role& role = kRoles[turn % std::size(kRoles)];
  const std::string& address = where[role.remote ? 3 : 2];
  WorkerOptions options{.client = {.address = address},
                        .remote = role.remote,
                        .seed = absl::GetFlag(FLAGS_seed),
                        .max_length = absl::GetFlag(FLAGS_max_length).value()};
  if (role.proof == Role::Proof::kToken) {
    options.client = Site::WithToken(site, role.tenant, address);
  } else if (role.proof == Role::Proof::kCertificate) {
    options.client = Site::WithCertificate(site, role.tenant, address);
  }
  options.client.connect_timeout = kPatience;
  options.client.max_idle_bytes = options.max_length * sizeof(int64_t);

  const std::shared_ptr<Tally> tally = MapTally(site);
  const absl::Status status = Work(options, *tally);
  if (status.ok()) return absl::OkStatus();
  ++(absl::IsDataLoss(status) ? tally->wrong : tally->errors);
  return {status.code(), absl::StrCat(role.remote ? "remote" : "local", " client with seed ",
                                      options.seed, ": ", status.ToString())};
}

// The client processes.
class Crowd {
 public:
  Crowd(const Site& site, std::string addresses, int64_t max_length)
      : site_(site.directory()),
        addresses_(std::move(addresses)),
        max_length_(max_length),
        tally_(MapTally(site_)),
        random_(absl::GetFlag(FLAGS_seed)) {}

  // Starts them, kills and replaces one now and then, and at last has them leave.
  absl::Status Run(absl::Duration time) {
    tally_->stop = false;
    std::vector<std::unique_ptr<ChildProcess>> clients(absl::GetFlag(FLAGS_clients));
    for (size_t i = 0; i < clients.size(); ++i) {
      ASSIGN_OR_RETURN(clients[i], Spawn(i));
    }
    const absl::Duration mean_life = std::min(time, absl::Seconds(8));
    const absl::Time end = absl::Now() + time;
    while (absl::Now() < end && tally_->wrong + tally_->errors < kEnoughFailures) {
      const double luck = std::uniform_real_distribution(0.0, 2.0)(random_);
      absl::SleepFor(std::min(mean_life * luck / clients.size(), end - absl::Now()));
      const size_t victim = random_() % clients.size();
      kill(clients[victim]->pid(), SIGKILL);
      Count(clients[victim]->WaitFor(kPatience));
      ASSIGN_OR_RETURN(clients[victim], Spawn(victim));
    }
    tally_->stop = true;
    const absl::Time limit = absl::Now() + kPatience;
    for (const auto& client : clients) Count(client->WaitFor(limit - absl::Now()));
    return absl::OkStatus();
  }

  std::string Summary() const {
    return absl::StrFormat(
        "%d right answers (%d remote) on %.3g elements; %d cancelled, %d past their deadline, %d "
        "clients killed\n%d wrong answers, %d unexpected errors, %d clients crashed, %d hung",
        tally_->right.load(), tally_->right_remotely.load(), static_cast<double>(tally_->elements),
        tally_->cancelled.load(), tally_->late.load(), killed_, tally_->wrong.load(),
        tally_->errors.load(), crashed_, hung_);
  }

  absl::Status status() const {
    if (tally_->wrong + tally_->errors + crashed_ + hung_ > 0) {
      return absl::InternalError("clients failed; see above");
    }
    return tally_->right > 0 ? absl::OkStatus() : absl::InternalError("no job was completed");
  }

 private:
  static constexpr int kEnoughFailures = 50;

  absl::StatusOr<std::unique_ptr<ChildProcess>> Spawn(size_t turn) {
    return ChildProcess::Start(
        {"/proc/self/exe", absl::StrCat("--client_of=", site_.native(), ",", turn, ",", addresses_),
         absl::StrCat("--seed=", random_()), absl::StrCat("--max_length=", max_length_)},
        STDERR_FILENO);
  }

  // A client that exits with status 1 has put its failure in the tally.
  void Count(std::optional<ChildProcess::Exit> exit) {
    if (!exit) ++hung_;
    else if (exit->signalled) ++(exit->code == SIGKILL ? killed_ : crashed_);
    else if (exit->code != 0) crashed_ += exit->code != 1 || tally_->wrong + tally_->errors == 0;
  }

  const std::filesystem::path site_;
  const std::string addresses_;
  const int64_t max_length_;
  const std::shared_ptr<Tally> tally_;
  Generator random_;
  int64_t killed_ = 0;
  int64_t crashed_ = 0;
  int64_t hung_ = 0;
};

// Waits for an idle daemon that is no larger than it was `before`.
absl::StatusOr<Footprint> Settle(const LocalDaemon& daemon, const Client& monitor,
                                 const std::optional<Footprint>& before) {
  const absl::Time limit = absl::Now() + kPatience;
  while (true) {
    absl::SleepFor(absl::Milliseconds(1500));  // It trims its heap after a second.
    absl::StatusOr<Footprint> now = Footprint::OfIdle(daemon.pid(), monitor);
    absl::Status status = now.ok() && before ? now->CheckNear(*before) : now.status();
    if (status.ok()) return now;
    if (absl::Now() > limit || absl::IsUnavailable(status)) return status;
    std::cout << "waiting, since " << status.message() << '\n';
  }
}

absl::Status Soak(const Site& site, const LocalDaemon& daemon) {
  ASSIGN_OR_RETURN(const std::string tcp, daemon.TcpAddress());
  ASSIGN_OR_RETURN(const Client monitor, daemon.Connect());
  ASSIGN_OR_RETURN(const DaemonState first, monitor.Describe());
  for (const DaemonState::Device& device : first.devices) std::cout << device.name << '\n';
  const int64_t usual_length = first.devices[0].name.starts_with("cpu") ? 1 << 20 : 1 << 25;
  Crowd crowd(site, absl::StrCat(daemon.address(), ",", tcp),
              absl::GetFlag(FLAGS_max_length).value_or(usual_length));

  const absl::Duration time = absl::Seconds(absl::GetFlag(FLAGS_seconds));
  RETURN_IF_ERROR(crowd.Run(std::min(time / 4, absl::Seconds(15))));
  ASSIGN_OR_RETURN(const Footprint warm, Settle(daemon, monitor, std::nullopt));
  std::cout << "after the warm-up: " << warm.ToString() << '\n';
  RETURN_IF_ERROR(crowd.Run(time));
  std::cout << crowd.Summary() << '\n';

  ASSIGN_OR_RETURN(const DaemonState last, monitor.Describe());
  if (last.instance != first.instance) return absl::InternalError("the daemon restarted");
  for (const DaemonState::Tenant& tenant : last.tenants) {
    std::cout << absl::StrFormat("tenant %-10s %9d jobs, %7.1f s of device time\n", tenant.name,
                                 tenant.jobs_ended, absl::ToDoubleSeconds(tenant.device_time));
  }
  ASSIGN_OR_RETURN(const Footprint end, Settle(daemon, monitor, warm));
  std::cout << "at the end:        " << end.ToString() << "; all gauges are zero\n";
  return crowd.status();
}

absl::Status Run(std::span<char* const> daemon_flags) {
  const int64_t max_length = absl::GetFlag(FLAGS_max_length).value_or(Keys::kMaxLength);
  if (absl::GetFlag(FLAGS_seconds) < 1 || absl::GetFlag(FLAGS_clients) < 1 || max_length < 8 ||
      max_length > Keys::kMaxLength) {
    return absl::InvalidArgumentError(
        absl::StrCat("--seconds and --clients must be at least 1, and --max_length from 8 to ",
                     Keys::kMaxLength));
  }
  const Site site({{"ash"}, {"birch", "weight: 2"}, {"cedar"}});
  LocalDaemonOptions options{.flags = site.Flags(absl::GetFlag(FLAGS_devices))};
  options.flags.insert(options.flags.end(), daemon_flags.begin(), daemon_flags.end());
  ASSIGN_OR_RETURN(LocalDaemon daemon, LocalDaemon::Start(options));
  absl::Status status = Soak(site, daemon);
  // A daemon that crashed is the cause of whatever else went wrong.
  if (const absl::Status stopped = daemon.Stop(); !stopped.ok()) status = stopped;
  if (const std::string path = absl::GetFlag(FLAGS_daemon_log); !path.empty()) {
    if (!(std::ofstream(path) << daemon.Log()))
      status.Update(absl::InternalError("cannot write " + path));
  }
  if (status.ok()) std::cout << "passed\n";
  return status;
}

}  // namespace
}  // namespace warpmill::soak

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("[FLAG...] [-- DAEMON_FLAG...]");
  const std::vector<char*> arguments = absl::ParseCommandLine(argc, argv);
  absl::InitializeLog();
  std::cout << std::unitbuf;
  const std::vector<std::string> client_of = absl::GetFlag(FLAGS_client_of);
  const absl::Status status = client_of.empty()
                                  ? warpmill::soak::Run(std::span(arguments).subspan(1))
                                  : warpmill::soak::RunClient(client_of);
  if (status.ok()) return 0;
  std::cerr << absl::StrCat("warpmill_soak: ", status.message(), "\n");
  return 1;
}
