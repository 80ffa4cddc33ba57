#include "tests/soak/footprint.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string_view>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace warpmill::soak {
namespace {

constexpr int64_t kSpareDescriptors = 8;
constexpr int64_t kSpareMappings = 128;
constexpr int64_t kSpareBytes = 256 << 20;

absl::Status CheckGauges(const DaemonState& state) {
  std::string held;
  const auto note = [&](std::string_view owner, std::string_view what, int64_t amount) {
    if (amount != 0) absl::StrAppend(&held, " ", owner, ".", what, "=", amount);
  };
  note("node", "workspaces", state.workspaces - 1);
  note("node", "regions", state.regions);
  note("node", "region_bytes", state.region_bytes);
  note("node", "jobs", state.jobs);
  for (const DaemonState::Device& device : state.devices) {
    note(device.name, "used_bytes", device.used_bytes);
  }
  for (const DaemonState::Tenant& tenant : state.tenants) {
    note(tenant.name, "device_bytes", tenant.used.device_bytes);
    note(tenant.name, "shared_bytes", tenant.used.shared_bytes);
    note(tenant.name, "regions", tenant.used.regions);
    note(tenant.name, "jobs", tenant.used.jobs);
    note(tenant.name, "workspaces", tenant.used.workspaces - (tenant.name == state.caller));
    note(tenant.name, "transfers", tenant.used.transfers);
    note(tenant.name, "compiles", tenant.used.compiles);
  }
  if (held.empty()) return absl::OkStatus();
  return absl::InternalError("with no clients, the daemon still holds" + held);
}

}  // namespace

absl::StatusOr<Footprint> Footprint::OfIdle(pid_t daemon, const Client& monitor) {
  ASSIGN_OR_RETURN(const DaemonState state, monitor.Describe());
  RETURN_IF_ERROR(CheckGauges(state));

  const std::filesystem::path process = absl::StrCat("/proc/", daemon);
  std::error_code error;
  std::ifstream maps(process / "maps");
  Footprint footprint{
      .descriptors = std::distance(std::filesystem::directory_iterator(process / "fd", error), {}),
      .mappings = std::count(std::istreambuf_iterator<char>(maps), {}, '\n')};
  int64_t pages = 0;
  int64_t resident_pages = 0;
  if (error || !maps || !(std::ifstream(process / "statm") >> pages >> resident_pages)) {
    return absl::InternalError("cannot read " + process.native());
  }
  footprint.resident_bytes = resident_pages * getpagesize();
  for (const DaemonState::Device& device : state.devices) {
    if (device.name.starts_with("cpu")) footprint.cached_bytes += device.held_bytes;
  }
  return footprint;
}

absl::Status Footprint::CheckNear(const Footprint& before) const {
  if (descriptors <= before.descriptors + kSpareDescriptors &&
      mappings <= before.mappings * 5 / 4 + kSpareMappings &&
      resident_bytes - cached_bytes <= before.resident_bytes * 5 / 4 + kSpareBytes) {
    return absl::OkStatus();
  }
  return absl::InternalError(
      absl::StrCat("the daemon grew from ", before.ToString(), " to ", ToString()));
}

std::string Footprint::ToString() const {
  return absl::StrCat(
      descriptors, " descriptors, ", mappings, " mappings, ", resident_bytes >> 20, " MiB resident",
      cached_bytes > 0 ? absl::StrCat(" (at most ", cached_bytes >> 20, " for arrays)") : "");
}

}  // namespace warpmill::soak
