#include "warpmill/client.h"

#include <limits>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "clients/cpp/connection.h"
#include "clients/cpp/endpoint.h"
#include "clients/cpp/host_memory.h"
#include "clients/cpp/job.h"

namespace warpmill {
namespace {

using internal::Errand;

Resources FromWire(const v1::Resources& amounts) {
  return {.device_bytes = amounts.device_bytes(),
          .shared_bytes = amounts.shared_bytes(),
          .regions = amounts.regions(),
          .jobs = amounts.jobs(),
          .workspaces = amounts.workspaces(),
          .transfers = amounts.transfers(),
          .compiles = amounts.compiles()};
}

DaemonState FromWire(const v1::DescribeReply& reply) {
  DaemonState state{.workspaces = reply.workspaces(),
                    .regions = reply.regions(),
                    .region_bytes = reply.region_bytes(),
                    .jobs = reply.jobs(),
                    .caller = reply.caller(),
                    .administrator = reply.administrator(),
                    .instance = reply.instance()};
  for (const v1::DescribeReply::Device& device : reply.devices()) {
    state.devices.push_back(
        {device.name(), device.capacity_bytes(), device.used_bytes(), device.held_bytes()});
  }
  for (const v1::DescribeReply::Tenant& tenant : reply.tenants()) {
    state.tenants.push_back({.name = tenant.name(),
                             .weight = tenant.weight(),
                             .quotas = FromWire(tenant.quotas()),
                             .used = FromWire(tenant.used()),
                             .device_time = absl::Nanoseconds(tenant.device_nanos()),
                             .jobs_ended = tenant.jobs_ended()});
  }
  return state;
}

}  // namespace

absl::StatusOr<Client> Client::Connect(const ClientOptions& options) {
  ASSIGN_OR_RETURN(internal::Endpoint endpoint, internal::Endpoint::From(options));
  const size_t max_idle_bytes = options.max_idle_bytes.value_or(internal::UsableMemory() / 16);
  ASSIGN_OR_RETURN(auto connection,
                   internal::Connection::Open(std::move(endpoint), max_idle_bytes));
  return Client(std::move(connection), {});
}

absl::StatusOr<std::vector<Result>> Client::Run(std::span<const Output> outputs) const {
  ASSIGN_OR_RETURN(const Errand errand, Errand::Begin(*connection_, options_));
  return connection_->pool() != nullptr ? internal::RunLocalJob(errand, outputs)
                                        : internal::RunRemoteJob(errand, outputs);
}

absl::StatusOr<Resident> Client::Persist(const Array& array) const {
  return Compute<Resident>(array);
}

absl::StatusOr<AnyBuffer> Client::Allocate(Type type, size_t size) const {
  if (size > std::numeric_limits<size_t>::max() / Width(type)) {
    return absl::ResourceExhaustedError(
        absl::StrCat("no memory holds ", size, " elements of ", type));
  }
  ASSIGN_OR_RETURN(const Errand errand, Errand::Begin(*connection_, options_));
  return errand.Allocate(type, size * Width(type));
}

absl::StatusOr<Resident> Client::Upload(Type type, std::span<const std::byte> elements) const {
  if (elements.size() % Width(type) != 0) {
    return absl::InvalidArgumentError(
        absl::StrCat(elements.size(), " bytes are not a whole number of ", type, " elements"));
  }
  ASSIGN_OR_RETURN(const Errand errand, Errand::Begin(*connection_, options_));
  return errand.Upload(type, elements);
}

absl::StatusOr<AnyBuffer> Client::Download(const Resident& array) const {
  ASSIGN_OR_RETURN(const Errand errand, Errand::Begin(*connection_, options_));
  return errand.Download(array);
}

absl::StatusOr<DaemonState> Client::Describe() const {
  ASSIGN_OR_RETURN(const Errand errand, Errand::Begin(*connection_, options_));
  ASSIGN_OR_RETURN(const v1::DescribeReply reply, errand.workspace->Describe(errand.cutoff));
  return FromWire(reply);
}

}  // namespace warpmill
