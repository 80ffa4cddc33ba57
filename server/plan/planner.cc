#include "server/plan/planner.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <tuple>
#include <utility>

#include "base/status.h"
#include "server/plan/field.h"
#include "server/plan/lowering.h"
#include "server/plan/parts.h"

namespace warpmill::plan {
namespace {

constexpr int kMaxOutputs = 4096;

absl::Status CheckCounts(const v1::Plan& plan) {
  const Field field("plan");
  if (plan.steps_size() > kMaxSteps) {
    return absl::ResourceExhaustedError(field.Member("steps").Say(
        "has ", plan.steps_size(), " steps; the limit is ", kMaxSteps, ". Split the plan"));
  }
  if (plan.outputs_size() > kMaxOutputs) {
    return absl::ResourceExhaustedError(field.Member("outputs").Say(
        "has ", plan.outputs_size(), " outputs; the limit is ", kMaxOutputs));
  }
  return absl::OkStatus();
}

// All that MakeBlueprint() reads. Whatever varies in length comes after that length.
std::string KeyOf(const v1::RunRequest& request, std::span<const InputShape> inputs,
                  std::string_view owner) {
  std::string key;
  key.reserve(256);
  const auto put = [&](const auto&... numbers) {
    (key.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  };
  const auto put_text = [&](std::string_view text) {
    put(text.size());
    key += text;
  };
  put_text(owner);
  put(request.unfused(), request.plan().steps_size());
  for (auto input = inputs.begin(); const v1::Step& step : request.plan().steps()) {
    put(step.has_input());
    if (step.has_input()) {
      put(input->type, input->home, input->scalar, input->length, step.results_size());
      std::ranges::for_each(step.results(), put_text);
      ++input;
    } else {
      put(step.ByteSizeLong());
      std::ignore = step.AppendToString(&key);  // It fails only past the size of any request.
    }
  }
  for (const v1::Output& output : request.plan().outputs()) put_text(output.array());
  return key;
}

// Roughly, and not too little. The graph's tables have entries for its terms and its buffers.
size_t BytesOf(const Blueprint& blueprint) {
  const Graph& graph = blueprint.graph;
  size_t bytes = 1024 + 256 * graph.terms().size() + 1024 * graph.buffers().size();
  for (const Alarm& alarm : graph.terms().alarms()) bytes += alarm.message.capacity();
  for (const Scheduled& launch : blueprint.stages | std::views::join) {
    bytes += 1024 + 64 * launch.operation.formula.nodes.size();
  }
  return bytes;
}

}  // namespace

absl::StatusOr<Program> Planner::Plan(const v1::RunRequest& request, Catalog& catalog,
                                      std::string_view owner) {
  RETURN_IF_ERROR(CheckCounts(request.plan()));
  ASSIGN_OR_RETURN(Places places, Places::OfInputs(request.plan(), catalog));
  std::string key = KeyOf(request, places.shapes, owner);
  std::shared_ptr<const Blueprint> blueprint = Find(key);
  if (blueprint == nullptr) {
    ASSIGN_OR_RETURN(blueprint, MakeBlueprint(request.plan(), places.shapes, !request.unfused()));
    const size_t bytes = key.capacity() + BytesOf(*blueprint);
    // No one plan may push out all others.
    if (bytes <= capacity_ / 4) Keep({std::move(key), blueprint, bytes});
  }
  RETURN_IF_ERROR(places.Complete(request, *blueprint, catalog));
  return Program(std::make_unique<Program::Parts>(std::move(blueprint), std::move(places)));
}

std::shared_ptr<const Blueprint> Planner::Find(std::string_view key) {
  const Lock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  kept_.splice(kept_.begin(), kept_, found->second);
  return found->second->blueprint;
}

void Planner::Keep(Kept kept) {
  std::list<Kept> evicted;  // They go after the lock does.
  const Lock lock(mutex_);
  if (by_key_.contains(kept.key)) return;
  bytes_ += kept.bytes;
  kept_.push_front(std::move(kept));
  by_key_.emplace(kept_.front().key, kept_.begin());
  while (bytes_ > capacity_) {
    bytes_ -= kept_.back().bytes;
    by_key_.erase(kept_.back().key);
    evicted.splice(evicted.end(), kept_, std::prev(kept_.end()));
  }
}

}  // namespace warpmill::plan
