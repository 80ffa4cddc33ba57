#include "tests/bench/engine_side.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/log/check.h"
#include "base/status.h"
#include "google/protobuf/text_format.h"
#include "tests/bench/runtime.h"
#include "warpmill/v1/job.pb.h"

namespace warpmill::bench {
namespace {

using engine::Engine;
using engine::Workspace;

// The task as a job. Its first steps are its inputs: new resident arrays of zeros, `length`
// for each input that is drawn.
absl::StatusOr<v1::RunRequest> MakeRequest(const Task& task, int length, Engine& engine,
                                           Workspace& workspace) {
  v1::RunRequest request;
  request.set_workspace(workspace.name());
  v1::Plan& plan = *request.mutable_plan();
  for (const Task::Input& input : task.inputs) {
    if (input.name.empty()) continue;
    v1::Type type = v1::TYPE_UNSPECIFIED;
    CHECK(v1::Type_Parse(FactsOf(input.type).plan_name, &type));
    v1::Step& step = *plan.add_steps();
    step.add_results(input.name);
    ASSIGN_OR_RETURN(*step.mutable_input(),
                     engine.Allocate(workspace, type, input.LengthBeside(length)));
  }
  CHECK(google::protobuf::TextFormat::MergeFromString(task.steps, &plan)) << task.steps;
  for (const std::string& result : task.results) {
    if (result.empty()) continue;
    v1::Output& wanted = *plan.add_outputs();
    wanted.set_array(result);
    wanted.set_place(v1::Output::RESIDENT);
  }
  return request;
}

// Valid until the array is released.
absl::StatusOr<std::span<std::byte>> FindBytes(const v1::Array& array, Workspace& workspace) {
  ASSIGN_OR_RETURN(const auto resident, workspace.FindResident(array.resident()));
  return resident->bytes();
}

// `source` gives the elements of the task's input of some index, or null to leave it zero.
absl::Status FillInputs(const Task& task, const v1::Plan& plan, Workspace& workspace,
                        absl::FunctionRef<const void*(size_t)> source) {
  int step = 0;
  for (size_t i = 0; i < task.inputs.size(); ++i) {
    if (task.inputs[i].name.empty()) continue;
    ASSIGN_OR_RETURN(const auto bytes, FindBytes(plan.steps(step++).input(), workspace));
    if (source(i) != nullptr) RETURN_IF_ERROR(Copy(bytes.data(), source(i), bytes.size()));
  }
  return absl::OkStatus();
}

absl::Status CheckOutputs(const Trial& trial, const v1::RunReply& reply, Workspace& workspace) {
  int output = 0;
  for (size_t i = 0; i < trial.task().results.size(); ++i) {
    if (trial.task().results[i].empty()) continue;
    ASSIGN_OR_RETURN(const auto bytes, FindBytes(reply.outputs(output++), workspace));
    RETURN_IF_ERROR(trial.Check(i, bytes));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<EngineSide>> EngineSide::Open(
    const backend::cuda::Options& options) {
  ASSIGN_OR_RETURN(auto device, backend::cuda::Open(options));
  return std::make_unique<EngineSide>(std::move(device));
}

EngineSide::EngineSide(std::unique_ptr<backend::Device> device)
    : device_(std::move(device)),
      engine_({device_.get()}),
      owner_(
          engine_.tenants().Enrol("bench", {.standing = engine::Terms::Standing::kOwner}).value()) {
}

absl::Status EngineSide::Compile(const Task& task) {
  // Offsets suit only the whole length.
  const bool segmented = !task.inputs.back().given.empty();
  const int length = segmented ? task.length : std::min(task.length, 1 << 22);
  const absl::Cleanup trim = [&] { device_->allocator().Trim(); };
  ASSIGN_OR_RETURN(const Engine::OwnedWorkspace workspace, engine_.OpenWorkspace(owner_));
  ASSIGN_OR_RETURN(const v1::RunRequest request, MakeRequest(task, length, engine_, *workspace));
  RETURN_IF_ERROR(FillInputs(task, request.plan(), *workspace, [&](size_t i) {
    return task.inputs[i].given.empty() ? nullptr : task.inputs[i].given.data();
  }));
  return engine_.Run(owner_, request).status();
}

absl::StatusOr<double> EngineSide::Time(const Trial& trial, const Stopwatch& stopwatch) {
  // The peer and other engines need the memory next.
  const absl::Cleanup trim = [&] { device_->allocator().Trim(); };
  ASSIGN_OR_RETURN(const Engine::OwnedWorkspace workspace, engine_.OpenWorkspace(owner_));
  ASSIGN_OR_RETURN(const v1::RunRequest request,
                   MakeRequest(trial.task(), trial.task().length, engine_, *workspace));
  RETURN_IF_ERROR(FillInputs(trial.task(), request.plan(), *workspace,
                             [&](size_t i) { return trial.inputs()[i].data; }));

  v1::RunReply reply;
  const auto run = [&] {
    ASSIGN_OR_RETURN(reply, engine_.Run(owner_, request));
    return absl::OkStatus();
  };
  const auto release = [&] {
    for (const v1::Array& output : reply.outputs()) workspace->Release(output.resident());
  };
  ASSIGN_OR_RETURN(const double ms, stopwatch.MedianMs(run, release));
  RETURN_IF_ERROR(CheckOutputs(trial, reply, *workspace));
  return ms;
}

}  // namespace warpmill::bench
