#include "server/engine/trace.h"

#include <nvtx3/nvToolsExt.h>

namespace warpmill::engine {

Trace::Trace(const char* name) { nvtxRangePushA(name); }
Trace::~Trace() { nvtxRangePop(); }

}  // namespace warpmill::engine
