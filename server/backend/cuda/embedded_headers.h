// The headers under kernels/, as they were when this program was built.
#pragma once

#include <span>

namespace warpmill::backend::cuda {

struct EmbeddedHeader {
  const char* path;  // From the top of the project.
  const char* text;
};

// In the order of their paths. embed_headers.cmake writes the definition.
std::span<const EmbeddedHeader> EmbeddedHeaders();

}  // namespace warpmill::backend::cuda
