#include "server/engine/engine.h"

#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "server/engine/lease.h"
#include "server/engine/metrics.h"
#include "server/plan/field.h"
#include "server/plan/wire.h"

namespace warpmill::engine {
namespace {

using plan::Field;

// After the last client to leave, since malloc would keep the buffers that it used.
constexpr auto kHeapTrimDelay = std::chrono::seconds(1);

absl::StatusOr<std::shared_ptr<Resident>> FindRange(Workspace& workspace, uint64_t handle,
                                                    uint64_t offset, uint64_t size) {
  ASSIGN_OR_RETURN(auto array, Field("resident").Blame(workspace.FindResident(handle)));
  const size_t end = array->bytes().size();
  if (offset <= end && size <= end - offset) return array;
  return Field("offset").Invalid(size, " bytes from offset ", offset,
                                 " do not lie within the array's ", end);
}

absl::StatusOr<std::shared_ptr<Resident>> MakeZeros(Station& station, Tenant& tenant,
                                                    plan::Type type, size_t size,
                                                    const Interrupt& interrupt) {
  ASSIGN_OR_RETURN(
      MemoryBudget::Share share,
      tenant.memory(station).Reserve(memory::Allocator::Footprint(size), interrupt, "length"));
  Costs costs;
  Lease lease(station, tenant, interrupt, costs);
  RETURN_IF_ERROR(lease.Ready(size));
  ASSIGN_OR_RETURN(memory::Block block, station.device().allocator().Allocate(size, lease.queue()));
  RETURN_IF_ERROR(lease.Finish(lease.queue().Zero(block.bytes().data(), size)));
  return std::make_shared<Resident>(station, type, size, std::move(block), share);
}

absl::Status Copy(Station& station, Tenant& tenant, std::byte* to, std::span<const std::byte> from,
                  const Interrupt& interrupt) {
  Costs costs;
  Lease lease(station, tenant, interrupt, costs);
  return lease.Finish(lease.Copy(to, from.data(), from.size()));
}

// A region, as one tenant's handle holds it.
struct Attachment {
  std::optional<Quota::Ticket> count;
  std::optional<Quota::Ticket> bytes;
  std::shared_ptr<memory::Region> region;
};

void DescribeDevice(const Station& station, const Tenant* only, v1::DescribeReply::Device& device) {
  memory::Allocator::Usage usage = station.device().allocator().usage();
  if (only != nullptr) {
    const MemoryBudget::State own = only->memory(station).state();
    usage = {.capacity = own.capacity, .used = own.taken(), .held = own.taken()};
  }
  device.set_name(station.device().name());
  device.set_capacity_bytes(static_cast<int64_t>(usage.capacity));
  device.set_used_bytes(static_cast<int64_t>(usage.used));
  device.set_held_bytes(static_cast<int64_t>(usage.held));
}

}  // namespace

// A pin on one device holds for all.
Engine::Engine(const std::vector<backend::Device*>& devices, const Options& options)
    : max_handles_(options.max_handles),
      instance_(Secrets().Next()),
      node_(devices, options),
      tenants_(node_, options.max_tenants),
      regions_([first = devices[0]](std::span<std::byte> bytes) { return first->PinHost(bytes); }),
      metrics_(std::make_shared<Metrics>(node_, [this] { return Describe(); })),
      heap_trimmer_(kHeapTrimDelay, [] { malloc_trim(0); }) {}

absl::StatusOr<Engine::OwnedWorkspace> Engine::OpenWorkspace(std::shared_ptr<Tenant> tenant) {
  RETURN_IF_ERROR(node_.sentry.Check());
  ASSIGN_OR_RETURN(Quota::Ticket ticket, tenant->limits().workspaces.Take());
  Lock lock(mutex_);
  const std::string name = absl::StrCat(absl::Hex(secrets_.Next(), absl::kZeroPad16),
                                        absl::Hex(secrets_.Next(), absl::kZeroPad16));
  auto& workspace = workspaces_[name];
  workspace = std::make_shared<Workspace>(std::move(tenant), name, max_handles_, std::move(ticket));
  return OwnedWorkspace(workspace.get(), {this});
}

void Engine::CloseWorkspace::operator()(Workspace* workspace) const {
  workspace->Close();
  engine->heap_trimmer_.Touch();
  Lock lock(engine->mutex_);
  engine->workspaces_.erase(engine->workspaces_.find(workspace->name()));
}

absl::StatusOr<std::shared_ptr<Workspace>> Engine::FindWorkspace(std::string_view name,
                                                                 const Tenant* asker) {
  if (name.empty()) {
    return absl::InvalidArgumentError("workspace: required; give the name that OpenWorkspace sent");
  }
  Lock lock(mutex_);
  const auto entry = workspaces_.find(name);
  if (entry != workspaces_.end() && (asker == nullptr || entry->second->tenant().get() == asker)) {
    return entry->second;
  }
  return absl::NotFoundError(
      "workspace: this tenant has none of this name; its stream may have ended, or the daemon "
      "restarted");
}

absl::StatusOr<v1::RunReply> Engine::Run(const std::shared_ptr<Tenant>& tenant,
                                         const v1::RunRequest& request, Caller caller) {
  const absl::StatusOr<std::shared_ptr<Workspace>> found =
      request.workspace().empty() ? std::shared_ptr<Workspace>()
                                  : FindWorkspace(request.workspace(), tenant.get());
  const std::shared_ptr<Workspace> workspace = found.value_or(nullptr);
  Job job(node_, *metrics_, tenant, workspace, request);
  if (!found.ok()) return job.Conclude(found.status());
  RETURN_IF_ERROR(job.Accept(workspace ? workspace->roster() : loose_jobs_, std::move(caller)));
  return job.Run();
}

absl::StatusOr<std::unique_ptr<Job>> Engine::Accept(Workspace& workspace,
                                                    const v1::RunRequest& request, Caller caller) {
  auto job = std::make_unique<Job>(node_, *metrics_, workspace.tenant(),
                                   workspace.shared_from_this(), request);
  RETURN_IF_ERROR(job->Accept(workspace.roster(), std::move(caller)));
  return job;
}

absl::StatusOr<uint64_t> Engine::Attach(Workspace& workspace, int descriptor) {
  Limits& limits = workspace.tenant()->limits();
  const auto attachment = std::make_shared<Attachment>();
  const auto charge = [&](int64_t size) -> absl::Status {
    ASSIGN_OR_RETURN(Quota::Ticket count, limits.regions.Take());
    ASSIGN_OR_RETURN(Quota::Ticket bytes, limits.shared_bytes.Take(size));
    attachment->count.emplace(std::move(count));
    attachment->bytes.emplace(std::move(bytes));
    return absl::OkStatus();
  };
  auto region = Field("descriptor").Blame(regions_.Attach(descriptor, charge));
  if (!region.ok()) return node_.sentry.Diagnose(region.status());
  attachment->region = *std::move(region);
  ASSIGN_OR_RETURN(
      const std::vector<uint64_t> handles,
      workspace.Add({std::shared_ptr<memory::Region>(attachment, attachment->region.get())}));
  return handles.front();
}

absl::StatusOr<v1::Array> Engine::Allocate(Workspace& workspace, v1::Type type, int64_t length,
                                           Caller caller) {
  ASSIGN_OR_RETURN(const plan::Type element, Field("type").Blame(plan::FromWire(type)));
  if (length < 0 || length > plan::kMaxLength) {
    return Field("length").Invalid(length, " is not from 0 to ", plan::kMaxLength);
  }
  Tenant& tenant = *workspace.tenant();
  const size_t size = length * plan::Width(element);
  v1::Array array;
  array.set_type(type);
  array.set_length(length);
  RETURN_IF_ERROR(
      Perform(workspace, std::move(caller), [&](const Interrupt& interrupt) -> absl::Status {
        const Station::Visit station = node_.Choose(
            tenant, {.bytes = memory::Allocator::Footprint(size), .home = workspace.home()});
        ASSIGN_OR_RETURN(auto zeros, MakeZeros(*station, tenant, element, size, interrupt));
        ASSIGN_OR_RETURN(const std::vector<uint64_t> handles, workspace.Add({std::move(zeros)}));
        array.set_resident(handles.front());
        return absl::OkStatus();
      }));
  return array;
}

absl::Status Engine::Write(Workspace& workspace, uint64_t resident, uint64_t offset,
                           std::span<const std::byte> from, Caller caller) {
  ASSIGN_OR_RETURN(const auto array, FindRange(workspace, resident, offset, from.size()));
  return Perform(workspace, std::move(caller), [&](const Interrupt& interrupt) -> absl::Status {
    ASSIGN_OR_RETURN(const Resident::Use use, array->BeginUse(Resident::User::kUpload, interrupt));
    return Copy(array->station(), *workspace.tenant(), array->bytes().data() + offset, from,
                interrupt);
  });
}

absl::Status Engine::Read(Workspace& workspace, uint64_t resident, uint64_t offset,
                          std::span<std::byte> to, Caller caller) {
  ASSIGN_OR_RETURN(const auto array, FindRange(workspace, resident, offset, to.size()));
  return Perform(workspace, std::move(caller), [&](const Interrupt& interrupt) {
    return Copy(array->station(), *workspace.tenant(), to.data(),
                array->bytes().subspan(offset, to.size()), interrupt);
  });
}

absl::Status Engine::Perform(Workspace& workspace, Caller caller,
                             absl::FunctionRef<absl::Status(const Interrupt&)> work) {
  RETURN_IF_ERROR(node_.sentry.Check());
  ASSIGN_OR_RETURN(const Roster::Entry entry, workspace.roster().Enter());
  return node_.sentry.Diagnose(work(Interrupt(std::move(caller), entry.stop())));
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

v1::DescribeReply Engine::Describe(const Tenant* viewer) const {
  const Tenant* const only = viewer != nullptr && !viewer->administrator() ? viewer : nullptr;
  v1::DescribeReply reply;
  reply.set_instance(instance_);
  reply.set_administrator(only == nullptr);
  if (viewer != nullptr) reply.set_caller(viewer->name());

  for (const Station& station : node_.stations) DescribeDevice(station, only, *reply.add_devices());
  if (only != nullptr) {
    *reply.add_tenants() = only->Describe();
  } else {
    for (const auto& tenant : tenants_.All()) *reply.add_tenants() = tenant->Describe();
  }

  const Limits& limits = only != nullptr ? only->limits() : node_.limits;
  reply.set_workspaces(limits.workspaces.used());
  reply.set_regions(limits.regions.used());
  reply.set_region_bytes(limits.shared_bytes.used());
  reply.set_jobs(limits.jobs.used());
  return reply;
}

std::shared_ptr<prometheus::Collectable> Engine::metrics() const { return metrics_; }

}  // namespace warpmill::engine
