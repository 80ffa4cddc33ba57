#pragma once

#include <cub/version.cuh>

static_assert(CUB_MAJOR_VERSION == 3 && CUB_MINOR_VERSION == 2,
              "The peer is CUB 3.2 from the cccl package, not the CUDA toolkit's own copy");
