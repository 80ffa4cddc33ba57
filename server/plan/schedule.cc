// From instructions to stages of launches: formulas, private copies, and when buffers die.

#include <algorithm>
#include <ranges>
#include <utility>

#include "server/plan/blueprint.h"
#include "server/plan/fusion.h"
#include "server/plan/passes.h"

namespace warpmill::plan {
namespace {

using Home = Buffer::Home;

class Scheduler {
 public:
  explicit Scheduler(Blueprint& blueprint)
      : blueprint_(blueprint),
        terms_(blueprint.graph.terms()),
        buffers_(blueprint.graph.buffers()) {}

  void Run() {
    CutIntoStages();
    CopyUnsafeInputs();
    FindLastUses();
    HoldBackUnproven();
  }

 private:
  Scheduled::Read ReadOf(TermId load) const {
    const Term& term = terms_[load];
    return {.buffer = term.buffer(),
            .offset = term.arguments[0],
            .once = term.kind == Node::Kind::kColumn};
  }

  Scheduled Translate(const Instruction& instruction) const {
    Fused fused = HasFormula(instruction.primitive) ? Fuse(terms_, instruction.inputs)
                                                    : Fused{.arrays = instruction.inputs};
    Scheduled launch{.operation = {instruction.primitive, std::move(fused.formula)},
                     .length = instruction.length,
                     .constants = std::move(fused.constants),
                     .signals = std::move(fused.signals),
                     .size = instruction.size};
    for (const TermId load : fused.arrays) launch.arrays.push_back(ReadOf(load));
    for (const BufferId output : instruction.outputs) launch.outputs.push_back({output});
    if (instruction.aside != kNoTerm) {
      launch.aside = ReadOf(instruction.aside);
      launch.aside->once = false;
    }
    if (instruction.count != kNoTerm) launch.count = terms_[instruction.count].payload;
    return launch;
  }

  // A stage ends where the host needs a count that one of its launches gives.
  void CutIntoStages() {
    Producers producers(blueprint_.graph);
    int position = 0;
    int stage_start = 0;
    blueprint_.stages.emplace_back();
    for (const Instruction& instruction : blueprint_.graph.instructions()) {
      if (position > 0 && producers.Before(instruction).signal >= stage_start) {
        blueprint_.stages.emplace_back();
        stage_start = position;
      }
      producers.Record(instruction, position++);
      blueprint_.stages.back().push_back(Translate(instruction));
    }
  }

  static void ForEachRead(Scheduled& launch, auto visit) {
    std::ranges::for_each(launch.arrays, visit);
    if (launch.aside) visit(*launch.aside);
  }

  // Which inputs launches cannot read where they are. A client can change its region at any time,
  // so that is read in place only if each element is read just once.
  std::vector<bool> FindUnsafeInputs() {
    std::vector<int> reads(buffers_.size());
    std::vector<bool> unsafe(buffers_.size());
    for (Scheduled& launch : blueprint_.stages | std::views::join) {
      const Primitive& primitive = launch.operation.primitive;
      ForEachRead(launch, [&](const Scheduled::Read& read) {
        const Home home = buffers_[read.buffer].home;
        if (home == Home::kJob || home == Home::kResident) return;
        const bool streams =
            home == Home::kShared && read.once && HasFormula(primitive) && !Is<Group>(primitive);
        unsafe[read.buffer] = ++reads[read.buffer] > 1 || !(streams || Is<Copy>(primitive));
      });
    }
    return unsafe;
  }

  Scheduled MakeCopy(BufferId input) {
    const Buffer original = buffers_[input];
    buffers_.push_back({original.width, original.length, original.capacity});
    return {.operation = {Copy{UnsignedOfWidth(original.width)}},
            .length = original.length,
            .arrays = {{input, blueprint_.graph.Int(0).element()}},
            .outputs = {{static_cast<BufferId>(buffers_.size() - 1)}},
            .size = kNoTerm};
  }

  void CopyUnsafeInputs() {
    const std::vector<bool> unsafe = FindUnsafeInputs();
    if (!std::ranges::contains(unsafe, true)) return;
    std::vector<std::optional<BufferId>> copies(buffers_.size());
    for (std::vector<Scheduled>& stage : blueprint_.stages) {
      // The copies come first, so that the link is busy once.
      std::vector<Scheduled> copying;
      for (Scheduled& launch : stage) {
        ForEachRead(launch, [&](Scheduled::Read& read) {
          if (!unsafe[read.buffer]) return;
          if (!copies[read.buffer]) {
            copies[read.buffer] = copying.emplace_back(MakeCopy(read.buffer)).outputs[0].buffer;
          }
          read.buffer = *copies[read.buffer];
        });
      }
      stage.insert(stage.begin(), std::move_iterator(copying.begin()),
                   std::move_iterator(copying.end()));
    }
  }

  // Whether output `slot` of a sort can take the memory of array `slot`, which nothing reads later.
  bool SortsInPlace(const Scheduled& launch, size_t slot) const {
    const Scheduled::Read& read = launch.arrays[slot];
    const auto* sort = std::get_if<Sort>(&launch.operation.primitive);
    return sort != nullptr && sort->cuts == Cuts::kNone && terms_.Known(read.offset) == 0 &&
           std::ranges::count(launch.arrays, read.buffer, &Scheduled::Read::buffer) == 1;
  }

  void FindLastUses() {
    std::vector<bool> read_later(buffers_.size());
    std::vector<bool> one_pass(buffers_.size());
    const auto is_temporary = [&](BufferId id) {
      return buffers_[id].home == Home::kJob && !buffers_[id].is_result();
    };
    for (Scheduled& launch : blueprint_.stages | std::views::join | std::views::reverse) {
      for (const Scheduled::Write& write : launch.outputs) {
        one_pass[write.buffer] = WritesOnce(launch.operation.primitive);
        if (is_temporary(write.buffer) && !read_later[write.buffer]) {
          launch.dead.push_back(write.buffer);
        }
      }
      if (auto* sort = std::get_if<Sort>(&launch.operation.primitive)) {
        sort->wants_keys = !std::ranges::contains(launch.dead, launch.outputs[0].buffer);
      }
      size_t slot = 0;
      ForEachRead(launch, [&](const Scheduled::Read& read) {
        if (is_temporary(read.buffer) && !read_later[read.buffer]) {
          if (slot < launch.arrays.size() && SortsInPlace(launch, slot)) {
            launch.outputs[slot].donor = read.buffer;
          } else {
            launch.dead.push_back(read.buffer);
          }
        }
        read_later[read.buffer] = true;
        ++slot;
      });
    }
    for (Result& result : blueprint_.results) {
      const Buffer& buffer = buffers_[result.buffer];
      result.direct =
          one_pass[result.buffer] && !read_later[result.buffer] && buffer.wanted == buffer.length;
      result.may_fall_short = buffer.length != buffer.capacity;
    }
  }

  // Whether the offsets of a segmented reduction are right is known only when its stage has ended.
  // Until then it, and what follows, may hold stale memory, which must not reach a region.
  void HoldBackUnproven() {
    std::vector<bool> unproven(buffers_.size());
    for (const std::vector<Scheduled>& stage : blueprint_.stages) {
      bool doubtful = false;
      for (const Scheduled& launch : stage) {
        doubtful |= Is<Reduce>(launch.operation.primitive) && launch.count;
        for (const Scheduled::Write& write : launch.outputs) unproven[write.buffer] = doubtful;
      }
    }
    for (Result& result : blueprint_.results) result.direct &= !unproven[result.buffer];
  }

  Blueprint& blueprint_;
  const Terms& terms_;
  std::vector<Buffer>& buffers_;
};

}  // namespace

void Schedule(Blueprint& blueprint) { Scheduler(blueprint).Run(); }

}  // namespace warpmill::plan
