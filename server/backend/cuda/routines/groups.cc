// Drives the kernels of kernels/device/groups.cuh.

#include <algorithm>
#include <cstddef>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "server/backend/cuda/routines/random_seed.h"
#include "server/backend/cuda/routines/routines.h"
#include "server/backend/cuda/routines/source.h"

namespace warpmill::backend::cuda {
namespace {

using kernels::GroupArgs;
using kernels::KeySet;

static_assert(KeySet::kMaxKeys == plan::Group::kMaxGroups);

class GroupsRoutine final : public Routine {
 public:
  GroupsRoutine(const plan::Group& group, const plan::Formula& formula, const Target& target)
      : policy_(target.Tune("groups", GroupsPolicy(RowShapeOf(group, formula)))),
        multiprocessors_(target.multiprocessors),
        shared_bytes_(target.architecture.SharedBytesEach(policy_.blocks)),
        state_bytes_(StateBytes(group.folds)),
        limit_(kernels::PartitionPoint(KeySet::kMaxKeys,
                                       [&](int groups) { return Fits(groups + 1, 1); })) {
    const std::string folds = Spell(group.folds);
    Add(fold_, WriteFusedKernel("Groups", "GroupArgs", formula, policy_, folds, shared_bytes_));
    Add(join_, WriteKernel({"JoinGroups", "groups", kernels::kWarpSize, 1,
                            "const __grid_constant__ GroupArgs args",
                            absl::StrFormat("  DeviceJoinGroups<%s>(args);\n", folds)}));
  }

  size_t ScratchBytes(int64_t length, int64_t /*size*/) const override {
    return Blocks(length) * limit_ * state_bytes_;
  }

  absl::Status Run(const plan::Operands& operands, Launcher& launcher) const override {
    constexpr int64_t kSampledTiles = 16;
    if (operands.length == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(std::byte* const zeros, launcher.TakeZeros(sizeof(KeySet)));
    GroupArgs args{.length = operands.length,
                   .seed = RandomSeed() | 1,
                   .set = reinterpret_cast<KeySet*>(zeros),
                   .limit = static_cast<uint32_t>(limit_),
                   .partials = operands.scratch.data(),
                   .outputs = OutputsOf(operands),
                   .count = operands.count,
                   .ticket = launcher.ticket(),
                   .report = static_cast<uint32_t*>(launcher.mailbox())};
    while (true) {
      const bool is_sample = args.groups == 0;
      args.step = is_sample ? kernels::CeilDiv(policy_.Tiles(args.length), kSampledTiles) : 1;
      args.blocks = is_sample ? kSampledTiles : Blocks(args.length);
      args.replicas = kernels::kWarpSize;
      while (!Fits(args.groups, args.replicas)) args.replicas /= 2;
      RETURN_IF_ERROR(launcher.Launch(fold_, {args.blocks}, FormulaArgsOf(operands), args));
      RETURN_IF_ERROR(launcher.Wait());
      if (*args.report > args.limit) return absl::OkStatus();
      if (*args.report == args.groups) return launcher.Launch(join_, {args.groups}, args);
      args.groups = *args.report;
    }
  }

 private:
  static kernels::RowShape RowShapeOf(const plan::Group& group, const plan::Formula& formula) {
    kernels::RowShape row = ShapeOfColumns(formula);
    row.nodes += 24 + 4 * static_cast<int>(group.folds.size());  // To find and to update a state.
    row.widest = std::max(row.widest, 4);
    return row;
  }

  int64_t Blocks(int64_t length) const {
    return std::min(policy_.Tiles(length), int64_t{multiprocessors_} * policy_.blocks);
  }
  bool Fits(int64_t groups, int64_t replicas) const {
    const int warps = policy_.threads / kernels::kWarpSize;
    return GroupArgs::Bytes(groups, warps * replicas, state_bytes_) <= shared_bytes_;
  }

  kernels::TilePolicy policy_;
  int multiprocessors_;
  int shared_bytes_;
  int state_bytes_;
  int limit_;
  KernelId<FormulaWords, GroupArgs> fold_;
  KernelId<GroupArgs> join_;
};

}  // namespace

std::unique_ptr<Routine> Make(const plan::Group& group, const plan::Formula& formula,
                              const Target& target) {
  return std::make_unique<GroupsRoutine>(group, formula, target);
}

}  // namespace warpmill::backend::cuda
