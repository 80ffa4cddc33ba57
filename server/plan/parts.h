// The inside of a Program.
#pragma once

#include <memory>

#include "server/plan/blueprint.h"
#include "server/plan/places.h"
#include "server/plan/program.h"

namespace warpmill::plan {

struct Program::Parts {
  std::shared_ptr<const Blueprint> blueprint;
  Places places;
  // Of the run in progress: lengths form chains that would be long to walk in every stage.
  Evaluator::Memo evaluated = {};
};

}  // namespace warpmill::plan
