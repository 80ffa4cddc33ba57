// Trying an operation over types, lengths and options, within what each backend can afford.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tests/conformance/data.h"
#include "tests/conformance/trial.h"

namespace warpmill::conformance {

// All but BOOL.
inline constexpr std::span<const ref::Type> kNumberTypes = std::span(ref::kTypes).subspan(1);

// All of `types` on the CPU, and on a GPU `count` of them. Which those are differs among tests.
std::vector<ref::Type> SomeTypes(std::span<const ref::Type> types, size_t count);

// One job of a sweep.
class Case : public Trial {
 public:
  Case(const Layout& layout, const ref::Type& type, size_t length, size_t turn, bool thin)
      : Trial(layout), type(type), length(length), turn_(turn), thin_(thin) {}

  // All of `variants` if the case is short and on the CPU. Otherwise the types share them out.
  template <class T>
  std::vector<T> Some(const std::vector<T>& variants, size_t count = 1) const {
    return thin_ ? Rotate(variants, count, turn_) : variants;
  }
  // Another type, which is the same at every length.
  ref::Type Partner(std::span<const ref::Type> among = ref::kTypes) const;

  // These are of the case's length, and differ from call to call.
  Array Mixed() { return Mixed(type); }
  Array Mixed(const ref::Type& of) { return Input(conformance::Mixed(of, length, ++calls_)); }
  // Some special values, and about `each` elements of every value.
  Array Tied(size_t each) { return Tied(each, type); }
  Array Tied(size_t each, const ref::Type& of);
  ref::Array Offsets();
  Segments Segmented(Segments::Kind kind);

  const ref::Type type;
  const size_t length;

 private:
  size_t turn_;
  bool thin_;
  uint64_t calls_ = 0;
};

inline const std::vector<Segments::Kind> kSegmentKinds = {
    Segments::Kind::kOffsets, Segments::Kind::kLength, Segments::Kind::kKeys};

// Runs what `fill` adds to each case. The CPU takes every type at short lengths, fused and unfused.
// `count` of the types get the long ones too, and only those run on a GPU. For some cases, the
// lengths depend on the data.
void Sweep(std::span<const ref::Type> types, size_t count, absl::FunctionRef<void(Case&)> fill);

}  // namespace warpmill::conformance
