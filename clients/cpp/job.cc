#include "clients/cpp/job.h"

#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "clients/cpp/host_memory.h"

namespace warpmill::internal {
namespace {

absl::Status Check(const Output& output, const v1::Array& result, int index) {
  const auto* destination = std::get_if<AnyBuffer>(&output.target);
  const Type type = FromWire(result.type());
  for (const Type wanted : {output.type.value_or(type), destination ? destination->type() : type}) {
    if (wanted == type) continue;
    return absl::InvalidArgumentError(absl::StrCat("outputs[", index, "] is ", type, ", not ",
                                                   wanted, "; ask for that type, or use Cast"));
  }
  if (destination == nullptr || SizeInBytes(result) <= destination->bytes().size()) {
    return absl::OkStatus();
  }
  return absl::OutOfRangeError(absl::StrCat("outputs[", index, "] has ", result.length(),
                                            " elements, but its destination has room for ",
                                            destination->size()));
}

}  // namespace

absl::StatusOr<Errand> Errand::Begin(Connection& connection, const CallOptions& options) {
  Cutoff cutoff = Cutoff{options.deadline, options.stop}.Within(options.timeout);
  ASSIGN_OR_RETURN(std::shared_ptr<Workspace> workspace, connection.Current(cutoff));
  return Errand{connection, options, std::move(cutoff), std::move(workspace)};
}

absl::StatusOr<v1::RunReply> Errand::Run(v1::RunRequest job, Workspace::Lateness lateness) const {
  const int outputs = job.plan().outputs_size();
  job.set_unfused(options.unfused);
  v1::WorkspaceRequest request;
  *request.mutable_run() = std::move(job);
  ASSIGN_OR_RETURN(v1::WorkspaceReply reply,
                   workspace->Call(std::move(request), cutoff, std::move(lateness)));
  if (reply.ran().outputs_size() == outputs) return std::move(*reply.mutable_ran());
  return absl::InternalError("the daemon's reply has the wrong number of outputs");
}

absl::StatusOr<v1::Array> Errand::Declare(const Input& input) const {
  v1::Array array;
  array.set_type(ToWire(input.type));
  array.set_scalar(input.scalar);
  if (input.handle != nullptr) {
    ASSIGN_OR_RETURN(const uint64_t handle, input.handle->In(workspace));
    array.set_resident(handle);
  }
  return array;
}

Resident Errand::Adopt(const v1::Array& array) const {
  return Graph::AddResident(array, std::make_shared<Handle>(workspace, array.resident()));
}

absl::StatusOr<AnyBuffer> Errand::Allocate(Type type, size_t size) const {
  if (connection.pool() == nullptr) {
    RETURN_IF_ERROR(CheckRoomFor(size));
    return NewPrivateBuffer(type, size, false);
  }
  ASSIGN_OR_RETURN(Block block, connection.pool()->Take(size, size, workspace, cutoff.deadline));
  return std::move(block).AsBuffer(type, size, false);
}

absl::StatusOr<Resident> Errand::Upload(Type type, std::span<const std::byte> elements) const {
  v1::WorkspaceRequest request;
  request.mutable_allocate()->set_type(ToWire(type));
  request.mutable_allocate()->set_length(std::ssize(elements) / Width(type));
  ASSIGN_OR_RETURN(const v1::WorkspaceReply reply, workspace->Call(std::move(request), cutoff, {}));
  Resident array = Adopt(reply.allocated());
  RETURN_IF_ERROR(workspace->Upload(reply.allocated().resident(), elements, cutoff));
  return array;
}

absl::StatusOr<AnyBuffer> Errand::Download(const Resident& array, const AnyBuffer* room) const {
  const Input& input = Graph::input(array);
  ASSIGN_OR_RETURN(const uint64_t handle, input.handle->In(workspace));
  const size_t size = input.length * Width(input.type);
  if (room == nullptr) RETURN_IF_ERROR(CheckRoomFor(size));
  AnyBuffer buffer = room != nullptr ? AnyBuffer(input.type, room->bytes().first(size),
                                                 room->owner(), input.scalar)
                                     : NewPrivateBuffer(input.type, size, input.scalar);
  RETURN_IF_ERROR(workspace->Download(handle, buffer.bytes(), cutoff));
  return buffer;
}

size_t SizeInBytes(const v1::Array& array) {
  return array.length() * Width(FromWire(array.type()));
}

bool Asks(const Output& output, Place place) {
  const Place* asked = std::get_if<Place>(&output.target);
  return asked != nullptr && *asked == place;
}

void SetPacked(std::span<const std::byte> elements, v1::Array& array) {
  array.set_packed(std::string(reinterpret_cast<const char*>(elements.data()), elements.size()));
}

AnyBuffer FromPacked(const v1::Array& array) {
  AnyBuffer buffer =
      NewPrivateBuffer(FromWire(array.type()), array.packed().size(), array.scalar());
  Copy(std::as_bytes(std::span(array.packed())), buffer.bytes().data());
  return buffer;
}

absl::Status CheckResults(std::span<const Output> outputs, const v1::RunReply& reply) {
  for (int i = 0; i < reply.outputs_size(); ++i)
    RETURN_IF_ERROR(Check(outputs[i], reply.outputs(i), i));
  return absl::OkStatus();
}

Result Deliver(const Output& output, Result result) {
  const auto* destination = std::get_if<AnyBuffer>(&output.target);
  if (destination == nullptr) return result;
  const AnyBuffer& buffer = std::get<AnyBuffer>(result);
  const std::span written = destination->bytes().first(buffer.bytes().size());
  if (buffer.bytes().data() != written.data()) Copy(buffer.bytes(), written.data());
  return AnyBuffer(buffer.type(), written, destination->owner(), buffer.scalar());
}

Report ToReport(const v1::Report& report, int round_trips) {
  return {.device = report.device(),
          .queue = absl::Nanoseconds(report.queue_nanos()),
          .compile = absl::Nanoseconds(report.compile_nanos()),
          .copy = absl::Nanoseconds(report.copy_nanos()),
          .compute = absl::Nanoseconds(report.compute_nanos()),
          .stages = report.stages(),
          .launches = report.launches(),
          .compiles = report.compiles(),
          .peak_bytes = report.peak_bytes(),
          .round_trips = round_trips};
}

}  // namespace warpmill::internal
