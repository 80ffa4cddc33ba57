// Turns a request into a program. All validation and all type rules are behind this call.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "server/plan/catalog.h"
#include "server/plan/program.h"
#include "warpmill/v1/job.pb.h"

namespace warpmill::plan {

inline constexpr int kMaxSteps = 4096;

struct Blueprint;

// Lowering a short job takes about as long as running it, and clients repeat their jobs on batch
// after batch. So this keeps the blueprints that it used last. Thread-safe.
class Planner {
 public:
  static constexpr size_t kDefaultCapacity = size_t{16} << 20;

  // It keeps about `capacity` bytes.
  explicit Planner(size_t capacity = kDefaultCapacity) : capacity_(capacity) {}

  // The program refers to `request` and to what `catalog` found, which must outlive it. Owners
  // share no blueprints, so none can tell from the time what another has asked.
  absl::StatusOr<Program> Plan(const v1::RunRequest& request, Catalog& catalog,
                               std::string_view owner = {}) ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  struct Kept {
    std::string key;
    std::shared_ptr<const Blueprint> blueprint;
    size_t bytes;
  };

  std::shared_ptr<const Blueprint> Find(std::string_view key) ABSL_LOCKS_EXCLUDED(mutex_);
  void Keep(Kept kept) ABSL_LOCKS_EXCLUDED(mutex_);

  const size_t capacity_;
  Mutex mutex_;
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::list<Kept> kept_ ABSL_GUARDED_BY(mutex_);  // From the one used last.
  absl::flat_hash_map<std::string_view, std::list<Kept>::iterator> by_key_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpmill::plan
