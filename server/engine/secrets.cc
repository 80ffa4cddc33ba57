#include "server/engine/secrets.h"

#include <unistd.h>

#include "absl/log/check.h"

namespace warpmill::engine {

uint64_t Secrets::Next() {
  if (left_ == 0) {
    PCHECK(getentropy(batch_.data(), sizeof(batch_)) == 0);
    left_ = batch_.size();
  }
  return batch_[--left_];
}

}  // namespace warpmill::engine
