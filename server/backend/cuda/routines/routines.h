// The routine of each primitive.
#pragma once

#include <memory>

#include "server/backend/cuda/routines/routine.h"

namespace warpmill::backend::cuda {

std::unique_ptr<Routine> Make(const plan::Map&, const plan::Formula&, const Target&);
std::unique_ptr<Routine> Make(const plan::Reduce&, const plan::Formula&, const Target&);
std::unique_ptr<Routine> Make(const plan::Scan&, const plan::Formula&, const Target&);
std::unique_ptr<Routine> Make(const plan::Select&, const plan::Formula&, const Target&);
std::unique_ptr<Routine> Make(const plan::Tell&, const plan::Formula&, const Target&);
std::unique_ptr<Routine> Make(const plan::Scatter&, const plan::Formula&, const Target&);
std::unique_ptr<Routine> Make(const plan::Group&, const plan::Formula&, const Target&);
std::unique_ptr<Routine> Make(const plan::Sort&, const plan::Formula&, const Target&);

}  // namespace warpmill::backend::cuda
