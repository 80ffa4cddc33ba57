#include "warpmill/client.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/address.h"
#include "base/status.h"
#include "clients/cpp/graph.h"
#include "clients/cpp/host_memory.h"
#include "clients/cpp/job.h"
#include "clients/cpp/sockets.h"

namespace warpmill {
namespace {

using internal::Graph;
using internal::Input;

absl::StatusOr<std::filesystem::path> SocketDirectory(std::string address) {
  if (address.empty()) address = absl::NullSafeStringView(std::getenv("WARPMILL_ADDRESS"));
  if (address.find(':') != std::string::npos && address.find('/') == std::string::npos) {
    return absl::InvalidArgumentError(
        absl::StrCat("the address ", address,
                     " names a port, but the daemon listens only on Unix sockets; "
                     "give its socket directory"));
  }
  if (!address.empty()) {
    std::error_code error;
    std::filesystem::path directory = std::filesystem::absolute(address, error);
    return error ? std::filesystem::path(address) : directory;
  }
  // Anyone can make a directory in /tmp, and a daemon there would be given this process's data.
  std::filesystem::path directory = DefaultSocketDirectory();
  struct stat status{};
  if (lstat(directory.c_str(), &status) == 0 && status.st_uid != geteuid()) {
    return absl::PermissionDeniedError(
        absl::StrCat(directory.native(), " belongs to user ", status.st_uid,
                     "; to trust a daemon there all the same, name it in WARPMILL_ADDRESS"));
  }
  return directory;
}

absl::Status CheckListening(const std::filesystem::path& directory) {
  const absl::Status status = internal::Probe(directory);
  if (status.ok()) return absl::OkStatus();
  if (absl::IsPermissionDenied(status)) {
    return absl::PermissionDeniedError(
        absl::StrCat("this user may not open the sockets in ", directory.native()));
  }
  return absl::UnavailableError(
      absl::StrCat("no daemon listens in ", directory.native(), " (", status.message(),
                   "); start one with `warpmilld --socket_dir=", directory.native(),
                   "`, or set WARPMILL_ADDRESS to the socket directory of one that runs"));
}

}  // namespace

absl::StatusOr<Client> Client::Connect(const ClientOptions& options) {
  ASSIGN_OR_RETURN(const std::filesystem::path directory, SocketDirectory(options.address));
  RETURN_IF_ERROR(CheckListening(directory));
  ASSIGN_OR_RETURN(auto workspace,
                   internal::Workspace::Open(directory, absl::Now() + options.connect_timeout));
  const size_t max_idle_bytes = options.max_idle_bytes.value_or(internal::UsableMemory() / 16);
  return Client(std::make_shared<internal::Connection>(std::move(workspace), max_idle_bytes), {});
}

absl::Time Client::Deadline() const {
  return std::min(options_.deadline, absl::Now() + options_.timeout);
}

absl::StatusOr<std::vector<Result>> Client::Run(std::span<const Output> outputs) const {
  CallOptions options = options_;
  options.deadline = Deadline();
  return internal::RunJob(*connection_, outputs, options);
}

absl::StatusOr<Resident> Client::Persist(const Array& array) const {
  return Compute<Resident>(array);
}

absl::StatusOr<AnyBuffer> Client::Allocate(Type type, size_t size) const {
  RETURN_IF_ERROR(connection_->workspace->status());
  if (size > std::numeric_limits<size_t>::max() / Width(type)) {
    return absl::ResourceExhaustedError(
        absl::StrCat("no memory holds ", size, " elements of ", type));
  }
  return connection_->Allocate(type, size * Width(type), Deadline());
}

absl::StatusOr<Resident> Client::Upload(Type type, std::span<const std::byte> elements) const {
  if (elements.size() % Width(type) != 0) {
    return absl::InvalidArgumentError(
        absl::StrCat(elements.size(), " bytes are not a whole number of ", type, " elements"));
  }
  const absl::Time deadline = Deadline();
  v1::WorkspaceRequest request;
  request.mutable_allocate()->set_type(internal::ToWire(type));
  request.mutable_allocate()->set_length(std::ssize(elements) / Width(type));
  ASSIGN_OR_RETURN(const v1::WorkspaceReply reply,
                   connection_->workspace->Call(std::move(request), deadline, {}));
  Resident array = connection_->Adopt(reply.allocated());
  RETURN_IF_ERROR(connection_->workspace->Upload(reply.allocated().resident(), elements, deadline));
  return array;
}

absl::StatusOr<AnyBuffer> Client::Download(const Resident& array) const {
  const Input& input = Graph::input(array);
  ASSIGN_OR_RETURN(const uint64_t handle, input.handle->In(*connection_->workspace));
  AnyBuffer buffer =
      internal::NewPrivateBuffer(input.type, input.length * Width(input.type), input.scalar);
  RETURN_IF_ERROR(connection_->workspace->Download(handle, buffer.bytes(), Deadline()));
  return buffer;
}

absl::StatusOr<DaemonState> Client::Describe() const {
  ASSIGN_OR_RETURN(const v1::DescribeReply reply, connection_->workspace->Describe(Deadline()));
  DaemonState state{.workspaces = reply.workspaces(),
                    .regions = reply.regions(),
                    .region_bytes = reply.region_bytes(),
                    .jobs = reply.jobs()};
  for (const v1::DescribeReply::Device& device : reply.devices()) {
    state.devices.push_back(
        {device.name(), device.capacity_bytes(), device.used_bytes(), device.held_bytes()});
  }
  return state;
}

}  // namespace warpmill
