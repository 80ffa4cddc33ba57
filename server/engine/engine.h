// Runs jobs on a device for many clients. It knows no transport, and no primitive but the copy.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "base/quota.h"
#include "server/backend/device.h"
#include "server/engine/interrupt.h"
#include "server/engine/job.h"
#include "server/engine/roster.h"
#include "server/engine/secrets.h"
#include "server/engine/station.h"
#include "server/engine/workspace.h"
#include "server/memory/allocator.h"
#include "server/memory/region.h"
#include "warpmill/v1/job.pb.h"

namespace warpmill::engine {

struct Options {
  // How many jobs and copies run on the device at once.
  int queues = 4;
  // Past these, a request gets RESOURCE_EXHAUSTED.
  int64_t max_jobs = 1024;
  int64_t max_workspaces = 1024;
  size_t max_handles = 65536;  // In each workspace.
  int64_t max_regions = 8192;
  int64_t max_region_bytes = int64_t{16} << 30;
  // How long the device is idle before cached memory goes back to it.
  Clock::duration trim_after = std::chrono::seconds(30);
};

// Thread-safe. A call works on its caller's thread, and returns when the device is done with it.
// The device outlives the engine, and the engine its workspaces, jobs, regions and arrays.
//
//   Engine engine(*device);
//   ASSIGN_OR_RETURN(Engine::OwnedWorkspace workspace, engine.OpenWorkspace());
//   ASSIGN_OR_RETURN(v1::Array keys, engine.Allocate(*workspace, v1::INT64, length));
//   RETURN_IF_ERROR(engine.Write(*workspace, keys.resident(), 0, bytes));
//   request.set_workspace(workspace->name());
//   ASSIGN_OR_RETURN(v1::RunReply reply, engine.Run(request));
//   workspace->Release(reply.outputs(0).resident());
class Engine {
 public:
  struct CloseWorkspace {
    Engine* engine = nullptr;
    void operator()(Workspace* workspace) const;
  };
  // Closes the workspace when it goes.
  using OwnedWorkspace = std::unique_ptr<Workspace, CloseWorkspace>;

  struct Usage {
    std::string device;
    memory::Allocator::Usage memory;
    int64_t workspaces;
    int64_t regions;
    int64_t region_bytes;
    int64_t jobs;
  };

  explicit Engine(backend::Device& device, const Options& options = {});

  absl::StatusOr<OwnedWorkspace> OpenWorkspace();
  absl::StatusOr<std::shared_ptr<Workspace>> FindWorkspace(std::string_view name);

  // Runs a job in the workspace that the request names, if it names one.
  absl::StatusOr<v1::RunReply> Run(const v1::RunRequest& request, Caller caller = {});

  // The part of Run() that never waits. From here on the job can be cancelled, and releasing its
  // handles does not affect it. `request` must outlive it; `workspace` may be null.
  absl::StatusOr<std::unique_ptr<Job>> Accept(const v1::RunRequest& request,
                                              std::shared_ptr<Workspace> workspace, Caller caller);

  // The handle of the shared region behind `descriptor`, which the caller may then close.
  absl::StatusOr<uint64_t> Attach(Workspace& workspace, int descriptor);

  // A resident array of zeros. Workspace::FindResident() gives its address.
  absl::StatusOr<v1::Array> Allocate(Workspace& workspace, v1::Type type, int64_t length,
                                     Caller caller = {});

  // Copy between host memory and a resident array, from `offset` bytes into it.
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

  Usage usage() const;

 private:
  const size_t max_handles_;
  Station station_;
  memory::Regions regions_;
  Quota job_quota_;
  Quota workspace_quota_;
  Roster loose_jobs_;  // Those with no workspace.

  Mutex mutex_;
  Secrets secrets_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, std::shared_ptr<Workspace>> workspaces_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpmill::engine
