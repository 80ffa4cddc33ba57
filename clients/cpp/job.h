// One call of Client::Run: moving a plan's inputs to the daemon and its results back.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "clients/cpp/connection.h"
#include "clients/cpp/cutoff.h"
#include "clients/cpp/graph.h"
#include "clients/cpp/workspace.h"
#include "warpmill/client.h"

namespace warpmill::internal {

// What a call works with from start to end, even if the connection moves on to another workspace.
struct Errand {
  static absl::StatusOr<Errand> Begin(Connection& connection, const CallOptions& options);

  // Sends a job. The reply has one result for each of the plan's outputs.
  absl::StatusOr<v1::RunReply> Run(v1::RunRequest job, Workspace::Lateness lateness) const;
  // The message for an input. It has a place only if the input is resident.
  absl::StatusOr<v1::Array> Declare(const Input& input) const;
  // Takes over the handle in a reply.
  Resident Adopt(const v1::Array& array) const;
  // Pooled memory if there is a pool, with unspecified contents. `size` is in bytes.
  absl::StatusOr<AnyBuffer> Allocate(Type type, size_t size) const;
  absl::StatusOr<Resident> Upload(Type type, std::span<const std::byte> elements) const;
  // To the start of `room`, which is large enough, or with none to new private memory.
  absl::StatusOr<AnyBuffer> Download(const Resident& array, const AnyBuffer* room = nullptr) const;

  Connection& connection;
  const CallOptions& options;
  const Cutoff cutoff;
  const std::shared_ptr<Workspace> workspace;
};

// Through shared memory, and through streams.
absl::StatusOr<std::vector<Result>> RunLocalJob(const Errand& errand,
                                                std::span<const Output> outputs);
absl::StatusOr<std::vector<Result>> RunRemoteJob(const Errand& errand,
                                                 std::span<const Output> outputs);

// The rest is what those two have in common.

// The most bytes of inputs that travel in a request.
inline constexpr size_t kInlineBudget = 1 << 20;

size_t SizeInBytes(const v1::Array& array);
bool Asks(const Output& output, Place place);
void SetPacked(std::span<const std::byte> elements, v1::Array& array);
// A copy of an inline result.
AnyBuffer FromPacked(const v1::Array& array);
// Whether the results, one for each output, are what the caller asked for.
absl::Status CheckResults(std::span<const Output> outputs, const v1::RunReply& reply);
// Puts a result in the caller's destination, if there is one and it is not there yet.
Result Deliver(const Output& output, Result result);
Report ToReport(const v1::Report& report, int round_trips);

}  // namespace warpmill::internal
