// The CPU backend's device memory, which is the host's.
#pragma once

#include <memory>

#include "server/memory/pages.h"

namespace warpmill::backend::cpu {

std::unique_ptr<memory::Pages> NewHostPages();

}  // namespace warpmill::backend::cpu
