#pragma once

#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "server/plan/blueprint.h"
#include "warpmill/v1/plan.pb.h"

namespace warpmill::plan {

// Validates and lowers a plan. Of an input step it reads only the names, and of an output only
// `array`; `inputs` has a shape for each input step.
absl::StatusOr<std::shared_ptr<const Blueprint>> MakeBlueprint(const v1::Plan& plan,
                                                               std::span<const InputShape> inputs,
                                                               bool fuse);

}  // namespace warpmill::plan
