// With no shared memory, what fits in the request and the reply travels there. A larger input is
// uploaded first; a larger result stays on the device, and is downloaded afterwards.
#include <map>
#include <tuple>
#include <utility>
#include <variant>

#include "absl/time/clock.h"
#include "base/status.h"
#include "clients/cpp/graph.h"
#include "clients/cpp/job.h"
#include "clients/cpp/plan_writer.h"

namespace warpmill::internal {
namespace {

class RemoteJob {
 public:
  RemoteJob(const Errand& errand, std::span<const Output> outputs)
      : errand_(errand), outputs_(outputs) {}

  absl::StatusOr<std::vector<Result>> Run() && {
    ASSIGN_OR_RETURN(v1::RunRequest request, WriteRequest());
    ASSIGN_OR_RETURN(const v1::RunReply reply, errand_.Run(std::move(request), {}));
    uploads_.clear();

    // Gives everything in the reply an owner, and only then finds fault with it.
    std::vector<Result> results;
    results.reserve(outputs_.size());
    for (const v1::Array& array : reply.outputs()) {
      results.push_back(array.has_resident() ? Result(errand_.Adopt(array)) : FromPacked(array));
    }
    RETURN_IF_ERROR(CheckResults(outputs_, reply));
    for (size_t i = 0; i < results.size(); ++i) {
      ASSIGN_OR_RETURN(results[i], Fetch(outputs_[i], std::move(results[i])));
    }
    if (Report* report = errand_.options.report) {
      *report = ToReport(reply.report(), fetched_ ? 2 : 1);
      report->copy += streaming_;
    }
    return results;
  }

 private:
  absl::StatusOr<v1::RunRequest> WriteRequest() {
    v1::RunRequest request;
    v1::Plan& plan = *request.mutable_plan();
    ASSIGN_OR_RETURN(plan,
                     WritePlan(outputs_, [this](const Input& input) { return PlaceInput(input); }));
    for (int i = 0; i < plan.outputs_size(); ++i) {
      const bool stays = Asks(outputs_[i], Place::kResident);
      plan.mutable_outputs(i)->set_place(stays ? v1::Output::RESIDENT : v1::Output::PACKED);
    }
    return request;
  }

  absl::StatusOr<v1::Array> PlaceInput(const Input& input) {
    ASSIGN_OR_RETURN(v1::Array array, errand_.Declare(input));
    if (array.has_resident()) return array;
    if (input.length <= 1 || inline_bytes_ + input.bytes.size() <= kInlineBudget) {
      inline_bytes_ += input.bytes.size();
      SetPacked(input.bytes, array);
    } else {
      ASSIGN_OR_RETURN(const Resident copy, Upload(input));
      array.set_resident(Graph::input(copy).handle->value());
    }
    return array;
  }

  // Sends the same elements only once, however many inputs name them.
  absl::StatusOr<Resident> Upload(const Input& input) {
    const std::tuple key(input.bytes.data(), input.length, input.type);
    if (const auto found = uploads_.find(key); found != uploads_.end()) return found->second;
    const absl::Time start = absl::Now();
    ASSIGN_OR_RETURN(Resident copy, errand_.Upload(input.type, input.bytes));
    streaming_ += absl::Now() - start;
    return uploads_.emplace(key, std::move(copy)).first->second;
  }

  // Brings a result to where the caller wants it.
  absl::StatusOr<Result> Fetch(const Output& output, Result result) {
    const auto* stray = std::get_if<Resident>(&result);
    if (stray == nullptr || Asks(output, Place::kResident)) {
      return Deliver(output, std::move(result));
    }
    const absl::Time start = absl::Now();
    ASSIGN_OR_RETURN(AnyBuffer buffer,
                     errand_.Download(*stray, std::get_if<AnyBuffer>(&output.target)));
    streaming_ += absl::Now() - start;
    fetched_ = true;
    return buffer;
  }

  const Errand& errand_;
  const std::span<const Output> outputs_;

  std::map<std::tuple<const std::byte*, size_t, Type>, Resident> uploads_;
  size_t inline_bytes_ = 0;
  absl::Duration streaming_;
  bool fetched_ = false;
};

}  // namespace

absl::StatusOr<std::vector<Result>> RunRemoteJob(const Errand& errand,
                                                 std::span<const Output> outputs) {
  return RemoteJob(errand, outputs).Run();
}

}  // namespace warpmill::internal
