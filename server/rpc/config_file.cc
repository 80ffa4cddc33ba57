#include "server/rpc/config_file.h"

#include "absl/log/log.h"
#include "base/sleep.h"
#include "base/status.h"

namespace warpmill::rpc {
namespace {

void LogRefusal(const absl::Status& mistake) {
  LOG(ERROR) << "Keeping the former config: " << mistake.message();
}

}  // namespace

absl::StatusOr<Policy> ConfigFile::Load() {
  ASSIGN_OR_RETURN(Policy policy, Read(files_));
  // Only at the start: later it is how the last remote tenant is shut out.
  if (listens_ && !policy.accepts_certificates() && policy.token_holders.empty()) {
    return absl::FailedPreconditionError(
        "--listen needs a way to tell who calls; give the config a tls.client_ca_file, or a tenant "
        "with a token_file");
  }
  return policy;
}

absl::StatusOr<Policy> ConfigFile::Resume(std::string_view sources) {
  absl::StatusOr<Policy> policy = Read(files_);
  if (policy.ok()) return policy;
  LogRefusal(policy.status());
  Files former = Files::Unpack(sources);
  return Read(former);
}

void ConfigFile::Watch(const std::stop_token& stop, const std::function<void(Policy)>& apply) {
  while (!path_.empty() && Sleep(kPollPeriod, stop)) {
    if (!files_.Changed()) continue;
    Files fresh;
    absl::StatusOr<Policy> policy = Read(fresh);
    if (!Sleep(kSettleTime, stop) || fresh.Changed()) continue;
    files_ = std::move(fresh);
    if (policy.ok()) {
      apply(*std::move(policy));
      LOG(INFO) << "Reloaded " << path_.native();
    } else {
      LogRefusal(policy.status());
    }
  }
}

absl::StatusOr<Policy> ConfigFile::Read(Files& files) const {
  ASSIGN_OR_RETURN(Policy policy, path_.empty() ? Policy() : Policy::Load(path_, files));
  if (listens_ && !policy.tls) {
    return absl::FailedPreconditionError(
        "--listen needs TLS; give --config a file with tls { certificate_file: ... key_file: ... "
        "}");
  }
  return policy;
}

}  // namespace warpmill::rpc
