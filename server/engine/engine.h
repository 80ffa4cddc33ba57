// Runs jobs on a node's devices for many tenants. It knows no transport, and no primitive but the
// copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/idle_timer.h"
#include "base/mutex.h"
#include "server/backend/device.h"
#include "server/engine/interrupt.h"
#include "server/engine/job.h"
#include "server/engine/node.h"
#include "server/engine/options.h"
#include "server/engine/roster.h"
#include "server/engine/secrets.h"
#include "server/engine/tenant.h"
#include "server/engine/tenants.h"
#include "server/engine/workspace.h"
#include "server/memory/region.h"
#include "warpmill/v1/job.pb.h"
#include "warpmill/v1/usage.pb.h"

namespace prometheus {
class Collectable;
}  // namespace prometheus

namespace warpmill::engine {

// Thread-safe. A call works on its caller's thread, and returns when the device is done with it.
// The devices outlive the engine, and the engine its tenants, workspaces, jobs, regions and arrays.
//
//   Engine engine({device.get()});
//   ASSIGN_OR_RETURN(auto tenant, engine.tenants().Enrol("physics", {}));
//   ASSIGN_OR_RETURN(Engine::OwnedWorkspace workspace, engine.OpenWorkspace(tenant));
//   ASSIGN_OR_RETURN(v1::Array keys, engine.Allocate(*workspace, v1::INT64, length));
//   RETURN_IF_ERROR(engine.Write(*workspace, keys.resident(), 0, bytes));
//   request.set_workspace(workspace->name());
//   ASSIGN_OR_RETURN(v1::RunReply reply, engine.Run(tenant, request));
//   workspace->Release(reply.outputs(0).resident());
class Engine {
 public:
  struct CloseWorkspace {
    Engine* engine = nullptr;
    void operator()(Workspace* workspace) const;
  };
  // Closes the workspace when it goes.
  using OwnedWorkspace = std::unique_ptr<Workspace, CloseWorkspace>;

  // There is at least one device, and all are of one backend.
  explicit Engine(const std::vector<backend::Device*>& devices, const Options& options = {});

  Tenants& tenants() { return tenants_; }

  absl::StatusOr<OwnedWorkspace> OpenWorkspace(std::shared_ptr<Tenant> tenant);
  // If `asker` is given, the workspaces of other tenants are not found.
  absl::StatusOr<std::shared_ptr<Workspace>> FindWorkspace(std::string_view name,
                                                           const Tenant* asker = nullptr);

  // Runs a job in the workspace that the request names, if it names one.
  absl::StatusOr<v1::RunReply> Run(const std::shared_ptr<Tenant>& tenant,
                                   const v1::RunRequest& request, Caller caller = {});

  // The part of Run() that never waits. From here on the job can be cancelled, and releasing its
  // handles does not affect it. `request` must outlive it.
  absl::StatusOr<std::unique_ptr<Job>> Accept(Workspace& workspace, const v1::RunRequest& request,
                                              Caller caller);

  // The handle of the shared region behind `descriptor`, which the caller may then close.
  absl::StatusOr<uint64_t> Attach(Workspace& workspace, int descriptor);

  // A resident array of zeros. Workspace::FindResident() gives its address.
  absl::StatusOr<v1::Array> Allocate(Workspace& workspace, v1::Type type, int64_t length,
                                     Caller caller = {});

  // Copy between host memory and a resident array, from `offset` bytes into it. A stream of these
  // holds a ticket of its tenant's `limits().transfers`.
  absl::Status Write(Workspace& workspace, uint64_t resident, uint64_t offset,
                     std::span<const std::byte> from, Caller caller = {});
  absl::Status Read(Workspace& workspace, uint64_t resident, uint64_t offset,
                    std::span<std::byte> to, Caller caller = {});

  // The size of a range that Read() would accept; by default, all from `offset` on.
  static absl::StatusOr<uint64_t> Measure(Workspace& workspace, uint64_t resident, uint64_t offset,
                                          std::optional<uint64_t> size);

  // As Workspace::HasStrays(), for any of them.
  bool HasStrays();
  // Cancels the work of every open workspace, and every job that has none, now and to come.
  void CancelAll();
  // How many are queued or running.
  int64_t jobs() const { return node_.limits.jobs.used(); }

  // What `viewer` may see; with none, everything.
  v1::DescribeReply Describe(const Tenant* viewer = nullptr) const;
  // For a prometheus::Exposer, which must not outlive the engine.
  std::shared_ptr<prometheus::Collectable> metrics() const;

 private:
  // Does some work of a workspace, other than a job, that can be cancelled with it.
  absl::Status Perform(Workspace& workspace, Caller caller,
                       absl::FunctionRef<absl::Status(const Interrupt&)> work);

  const size_t max_handles_;
  const uint64_t instance_;
  Node node_;
  Tenants tenants_;
  memory::Regions regions_;
  Roster loose_jobs_;  // Those with no workspace.
  const std::shared_ptr<Metrics> metrics_;
  IdleTimer heap_trimmer_;

  Mutex mutex_;
  Secrets secrets_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, std::shared_ptr<Workspace>> workspaces_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpmill::engine
