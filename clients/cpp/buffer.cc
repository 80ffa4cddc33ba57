#include "warpmill/buffer.h"

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "warpmill/type.h"

namespace warpmill {
namespace {

struct Traits {
  std::string_view name;
  int width;
};

// A value outside the enumeration is left for the daemon to refuse.
Traits TraitsOf(Type type) {
  static constexpr Traits kTraits[] = {{"TYPE_UNSPECIFIED", 1},
                                       {"BOOL", 1},
                                       {"INT8", 1},
                                       {"INT16", 2},
                                       {"INT32", 4},
                                       {"INT64", 8},
                                       {"UINT8", 1},
                                       {"UINT16", 2},
                                       {"UINT32", 4},
                                       {"UINT64", 8},
                                       {"FLOAT16", 2},
                                       {"BFLOAT16", 2},
                                       {"FLOAT32", 4},
                                       {"FLOAT64", 8}};
  const auto index = static_cast<size_t>(type);
  return kTraits[index < std::size(kTraits) ? index : 0];
}

}  // namespace

int Width(Type type) { return TraitsOf(type).width; }
std::string_view Name(Type type) { return TraitsOf(type).name; }

void AnyBuffer::CheckOneElement() const {
  CHECK_EQ(size(), size_t{1}) << "item() needs a buffer of exactly one element";
}

absl::Status AnyBuffer::TypeMismatch(Type wanted) const {
  return absl::InvalidArgumentError(absl::StrCat("the buffer holds ", type_, ", not ", wanted));
}

}  // namespace warpmill
