#include "tests/fuzz/exercise.h"

#include <string>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/text_format.h"
#include "tests/fuzz/heap_run.h"
#include "tests/fuzz/plan_drawer.h"

namespace warpmill::fuzz {
namespace {

constexpr int kMaxTries = 16;

using Outcome = absl::StatusOr<std::vector<Result>>;

std::string Text(const v1::RunRequest& request) {
  std::string text;
  CHECK(google::protobuf::TextFormat::PrintToString(request, &text));
  return text;
}

Outcome Run(const v1::RunRequest& request) {
  Outcome outcome = RunOnHeap(request);
  CHECK(outcome.ok() || absl::IsInvalidArgument(outcome.status()) ||
        absl::IsResourceExhausted(outcome.status()))
      << outcome.status() << "\n"
      << Text(request);
  return outcome;
}

// Floats may differ in their rounding, and in which NaN they are.
void CompareWithUnfused(v1::RunRequest request) {
  const Outcome fused = Run(request);
  request.set_unfused(true);
  const Outcome unfused = Run(request);
  if (absl::IsResourceExhausted(fused.status()) || absl::IsResourceExhausted(unfused.status()))
    return;
  CHECK_EQ(fused.ok(), unfused.ok()) << fused.status() << unfused.status() << "\n" << Text(request);
  for (size_t i = 0; fused.ok() && i < fused->size(); ++i) {
    const Result& a = (*fused)[i];
    const Result& b = (*unfused)[i];
    CHECK(a.type == b.type && a.bytes.size() == b.bytes.size() &&
          (plan::IsFloat(a.type) || a.bytes == b.bytes))
        << "output " << i << "\n"
        << Text(request);
  }
}

}  // namespace

void Exercise(std::span<const uint8_t> bytes, Tally& tally) {
  PlanDrawer drawer(bytes);
  v1::RunRequest request;
  std::vector<std::string> names;
  for (int tries = 0; tries < kMaxTries && !drawer.exhausted(); ++tries) {
    v1::RunRequest grown = request;
    v1::Step& step = *grown.mutable_plan()->add_steps();
    step = names.empty() || drawer.OneIn(5) ? drawer.DrawInput() : drawer.DrawStep(names);
    if (drawer.OneIn(2)) grown.mutable_plan()->clear_outputs();
    do {
      step.add_results(absl::StrCat("a", names.size() + step.results_size()));
      grown.mutable_plan()->add_outputs()->set_array(*step.results().rbegin());
    } while (!step.has_input() && drawer.OneIn(4));

    if (!step.has_input()) {
      ++tally.plans;
      if (Run(grown).ok()) ++tally.executed;
      else if (!drawer.OneIn(16)) continue;
    }
    names.insert(names.end(), step.results().begin(), step.results().end());
    request = std::move(grown);
  }
  CompareWithUnfused(request);
}

}  // namespace warpmill::fuzz
