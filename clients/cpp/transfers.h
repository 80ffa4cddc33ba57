// Upload and Download, striped over several connections.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "base/free_list.h"
#include "base/mutex.h"
#include "clients/cpp/cutoff.h"
#include "clients/cpp/endpoint.h"
#include "clients/cpp/link.h"

namespace warpmill::internal {

// One connection carries about a gigabyte a second, so a large array goes in four stripes: one on
// the workspace's own connection, and three on lanes that are dialled when first needed. A load
// balancer may lead a lane to another daemon; what a lane cannot carry, the own connection does.
// Thread-safe.
class Transfers {
 public:
  Transfers(Endpoint endpoint, std::shared_ptr<const Link> own, std::string workspace)
      : endpoint_(std::move(endpoint)), own_(std::move(own)), workspace_(std::move(workspace)) {}

  // Of whole arrays.
  absl::Status Upload(uint64_t resident, std::span<const std::byte> from, const Cutoff& cutoff);
  absl::Status Download(uint64_t resident, std::span<std::byte> to, const Cutoff& cutoff);

 private:
  static constexpr size_t kStripes = 4;

  struct Lane {
    std::shared_ptr<const Link> link;
    absl::Time next_dial = absl::InfinitePast();  // While there is no link.
  };
  // Moves a range of bytes, and may be asked to do so again.
  using Move = absl::FunctionRef<absl::Status(const Link&, Range)>;

  absl::Status Stripe(size_t size, Move move, const Cutoff& cutoff);
  absl::Status MoveOn(Lane& lane, Range range, Move move, const Cutoff& cutoff);
  // The lane's link, or `own_` if it can have none for now.
  std::shared_ptr<const Link> LinkOf(Lane& lane, const Cutoff& cutoff);
  // Null if a few tries do not reach the workspace's daemon.
  std::shared_ptr<const Link> DialSameDaemon(const Cutoff& cutoff) const;

  const Endpoint endpoint_;
  const std::shared_ptr<const Link> own_;
  const std::string workspace_;
  Mutex mutex_;  // Guards the members of each lane.
  std::array<Lane, kStripes - 1> lanes_;
};

}  // namespace warpmill::internal
