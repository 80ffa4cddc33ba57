#include "server/engine/engine.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "server/plan/field.h"
#include "server/plan/wire.h"

namespace warpmill::engine {
namespace {

using plan::Field;

absl::StatusOr<std::shared_ptr<Resident>> FindRange(Workspace& workspace, uint64_t handle,
                                                    uint64_t offset, uint64_t size) {
  ASSIGN_OR_RETURN(auto array, Field("resident").Blame(workspace.FindResident(handle)));
  const size_t end = array->bytes().size();
  if (offset <= end && size <= end - offset) return array;
  return Field("offset").Invalid(size, " bytes from offset ", offset,
                                 " do not lie within the array's ", end);
}

absl::StatusOr<std::shared_ptr<Resident>> MakeZeros(Station& station, plan::Type type, size_t size,
                                                    const Interrupt& interrupt) {
  ASSIGN_OR_RETURN(MemoryBudget::Share share,
                   station.budget.Reserve(memory::Allocator::Footprint(size), interrupt, "length"));
  ASSIGN_OR_RETURN(QueuePool::Lease queue, station.queues.Take(interrupt));
  ASSIGN_OR_RETURN(memory::Block block, station.device.allocator().Allocate(size, *queue));
  if (size > 0) RETURN_IF_ERROR(queue.Finish(queue->Zero(block.bytes().data(), size)));
  return std::make_shared<Resident>(type, size, std::move(block), share);
}

absl::Status Copy(Station& station, void* to, const void* from, size_t size,
                  const Interrupt& interrupt) {
  if (size == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(QueuePool::Lease queue, station.queues.Take(interrupt));
  return queue.Finish(queue->Copy(to, from, size));
}

}  // namespace

Engine::Engine(backend::Device& device, const Options& options)
    : max_handles_(options.max_handles),
      station_{device, {device.allocator(), options.trim_after}, {device, options.queues}},
      regions_([&device](std::span<std::byte> bytes) { return device.PinHost(bytes); },
               options.max_regions, options.max_region_bytes),
      job_quota_(options.max_jobs, "jobs in flight", "try again when some have ended"),
      workspace_quota_(options.max_workspaces, "open workspaces", "close some, or share one") {}

absl::StatusOr<Engine::OwnedWorkspace> Engine::OpenWorkspace() {
  ASSIGN_OR_RETURN(Quota::Ticket ticket, workspace_quota_.Take());
  Lock lock(mutex_);
  const std::string name = absl::StrCat(absl::Hex(secrets_.Next(), absl::kZeroPad16),
                                        absl::Hex(secrets_.Next(), absl::kZeroPad16));
  auto& workspace = workspaces_[name];
  workspace = std::make_shared<Workspace>(name, max_handles_, std::move(ticket));
  return OwnedWorkspace(workspace.get(), {this});
}

void Engine::CloseWorkspace::operator()(Workspace* workspace) const {
  workspace->Close();
  Lock lock(engine->mutex_);
  engine->workspaces_.erase(engine->workspaces_.find(workspace->name()));
}

absl::StatusOr<std::shared_ptr<Workspace>> Engine::FindWorkspace(std::string_view name) {
  if (name.empty()) {
    return absl::InvalidArgumentError("workspace: required; give the name that OpenWorkspace sent");
  }
  Lock lock(mutex_);
  if (const auto entry = workspaces_.find(name); entry != workspaces_.end()) return entry->second;
  return absl::NotFoundError(
      "workspace: none has this name; its stream may have ended, or the daemon restarted");
}

absl::StatusOr<v1::RunReply> Engine::Run(const v1::RunRequest& request, Caller caller) {
  std::shared_ptr<Workspace> workspace;
  if (!request.workspace().empty()) {
    ASSIGN_OR_RETURN(workspace, FindWorkspace(request.workspace()));
  }
  ASSIGN_OR_RETURN(const auto job, Accept(request, std::move(workspace), std::move(caller)));
  return job->Run();
}

absl::StatusOr<std::unique_ptr<Job>> Engine::Accept(const v1::RunRequest& request,
                                                    std::shared_ptr<Workspace> workspace,
                                                    Caller caller) {
  ASSIGN_OR_RETURN(Quota::Ticket ticket, job_quota_.Take());
  ASSIGN_OR_RETURN(Roster::Entry entry, workspace != nullptr
                                            ? workspace->roster().Enter(request.job())
                                            : loose_jobs_.Enter());
  return Job::Accept(station_, std::move(ticket), std::move(entry), request, std::move(workspace),
                     std::move(caller));
}

absl::StatusOr<uint64_t> Engine::Attach(Workspace& workspace, int descriptor) {
  ASSIGN_OR_RETURN(auto region, Field("descriptor").Blame(regions_.Attach(descriptor)));
  ASSIGN_OR_RETURN(const std::vector<uint64_t> handles, workspace.Add({std::move(region)}));
  return handles.front();
}

absl::StatusOr<v1::Array> Engine::Allocate(Workspace& workspace, v1::Type type, int64_t length,
                                           Caller caller) {
  ASSIGN_OR_RETURN(const plan::Type element, Field("type").Blame(plan::FromWire(type)));
  if (length < 0 || length > plan::kMaxLength) {
    return Field("length").Invalid(length, " is not from 0 to ", plan::kMaxLength);
  }
  ASSIGN_OR_RETURN(const Roster::Entry entry, workspace.roster().Enter());
  ASSIGN_OR_RETURN(auto zeros, MakeZeros(station_, element, length * plan::Width(element),
                                         Interrupt(std::move(caller), entry.stop())));
  ASSIGN_OR_RETURN(const std::vector<uint64_t> handles, workspace.Add({std::move(zeros)}));
  v1::Array array;
  array.set_type(type);
  array.set_length(length);
  array.set_resident(handles.front());
  return array;
}

absl::Status Engine::Write(Workspace& workspace, uint64_t resident, uint64_t offset,
                           std::span<const std::byte> from, Caller caller) {
  ASSIGN_OR_RETURN(const auto array, FindRange(workspace, resident, offset, from.size()));
  ASSIGN_OR_RETURN(const Roster::Entry entry, workspace.roster().Enter());
  const Interrupt interrupt(std::move(caller), entry.stop());
  ASSIGN_OR_RETURN(const Resident::Use use, array->BeginUse(Resident::User::kUpload, interrupt));
  return Copy(station_, array->bytes().data() + offset, from.data(), from.size(), interrupt);
}

absl::Status Engine::Read(Workspace& workspace, uint64_t resident, uint64_t offset,
                          std::span<std::byte> to, Caller caller) {
  ASSIGN_OR_RETURN(const auto array, FindRange(workspace, resident, offset, to.size()));
  ASSIGN_OR_RETURN(const Roster::Entry entry, workspace.roster().Enter());
  return Copy(station_, to.data(), array->bytes().data() + offset, to.size(),
              Interrupt(std::move(caller), entry.stop()));
}

absl::StatusOr<uint64_t> Engine::Measure(Workspace& workspace, uint64_t resident, uint64_t offset,
                                         std::optional<uint64_t> size) {
  ASSIGN_OR_RETURN(const auto array, FindRange(workspace, resident, offset, size.value_or(0)));
  return size.value_or(array->bytes().size() - offset);
}

bool Engine::HasStrays() {
  Lock lock(mutex_);
  return std::ranges::any_of(workspaces_,
                             [](const auto& entry) { return entry.second->HasStrays(); });
}

void Engine::CancelAll() {
  loose_jobs_.Close();
  Lock lock(mutex_);
  for (const auto& [name, workspace] : workspaces_) workspace->roster().Close();
}

Engine::Usage Engine::usage() const {
  return {
      .device = station_.device.name(),
      .memory = station_.device.allocator().usage(),
      .workspaces = workspace_quota_.used(),
      .regions = regions_.count(),
      .region_bytes = regions_.bytes(),
      .jobs = job_quota_.used(),
  };
}

}  // namespace warpmill::engine
