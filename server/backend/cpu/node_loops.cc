#include "server/backend/cpu/node_loops.h"

#include <concepts>
#include <cstdint>

#include "absl/log/check.h"
#include "kernels/core/functions.h"
#include "server/backend/cpu/elements.h"

namespace warpmill::backend::cpu {
namespace {

namespace functions = kernels::functions;
using kernels::OneOf;

template <class F>
concept IgnoresSign =
    OneOf<F, functions::Add, functions::Subtract, functions::Multiply, functions::Negative,
          functions::Equal, functions::NotEqual, functions::And, functions::Or, functions::Xor,
          functions::Not, functions::ShiftLeft>;

template <class F, class T>
WARPMILL_VECTORISED void Unary(const void* a, const void* /*b*/, const void* /*c*/,
                               void* __restrict out, int length) {
  for (int i = 0; i < length; ++i) Store(out, i, F{}(Load<T>(a, i)));
}

template <class F, class T>
WARPMILL_VECTORISED void Binary(const void* a, const void* b, const void* /*c*/,
                                void* __restrict out, int length) {
  for (int i = 0; i < length; ++i) Store(out, i, F{}(Load<T>(a, i), Load<T>(b, i)));
}

// The processor traps on a divisor that changes after the function has checked it.
template <class F, class T>
void Division(const void* a, const void* b, const void* /*c*/, void* __restrict out, int length) {
  for (int i = 0; i < length; ++i) Store(out, i, F{}(LoadOnce<T>(a, i), LoadOnce<T>(b, i)));
}

template <class Bits>
WARPMILL_VECTORISED void Where(const void* a, const void* b, const void* c, void* __restrict out,
                               int length) {
  for (int i = 0; i < length; ++i) {
    Store(out, i, functions::Where{}(Load<bool>(a, i), Load<Bits>(b, i), Load<Bits>(c, i)));
  }
}

template <class To, class From>
WARPMILL_VECTORISED void Cast(const void* a, const void* /*b*/, const void* /*c*/,
                              void* __restrict out, int length) {
  for (int i = 0; i < length; ++i) Store(out, i, kernels::Convert<To>(Load<From>(a, i)));
}

template <class Bits>
void Gather(const void* a, const void* b, const void* c, void* __restrict out, int length) {
  for (int i = 0; i < length; ++i) {
    const auto index = LoadOnce<int64_t>(a, i);
    Store(out, i, 0 <= index && index < Load<int64_t>(b, i) ? Load<Bits>(c, index) : Bits{0});
  }
}

template <bool kRight, class T>
void Search(const void* a, const void* b, const void* c, void* __restrict out, int length) {
  const auto* sorted = static_cast<const T*>(c);
  for (int i = 0; i < length; ++i) {
    Store(out, i, functions::Search<kRight>(sorted, LoadOnce<int64_t>(b, i), Load<T>(a, i)));
  }
}

// Null if F does not take a T.
template <class F, class T>
NodeLoop LoopFor() {
  using Argument = kernels::Conditional<IgnoresSign<F>, Signless<T>, T>;
  if constexpr (kernels::kSame<F, functions::Where>) {
    return Where<kernels::BitsOf<T>>;
  } else if constexpr (std::invocable<F, T>) {
    return Unary<F, Argument>;
  } else if constexpr (!std::invocable<F, T, T>) {
    return nullptr;
  } else if constexpr (OneOf<F, functions::FloorDivide, functions::Remainder>) {
    return Division<F, T>;
  } else {
    return Binary<F, Argument>;
  }
}

}  // namespace

NodeLoop CallLoop(plan::Function function, plan::Type type) {
  const NodeLoop loop = plan::VisitFunction(function, [&]<class F>(F /*functor*/) {
    return plan::VisitType(type, []<class T> { return LoopFor<F, T>(); });
  });
  CHECK(loop != nullptr) << "function " << static_cast<int>(function) << " takes no " << type;
  return loop;
}

NodeLoop CastLoop(plan::Type to, plan::Type from) {
  return plan::VisitType(to, [&]<class To> {
    return plan::VisitType(from, []<class From>() -> NodeLoop {
      return Cast<kernels::Conditional<kernels::Float<From>, To, Signless<To>>, From>;
    });
  });
}

NodeLoop GatherLoop(plan::Type type) {
  return VisitWidth(type, []<class Bits>() -> NodeLoop { return Gather<Bits>; });
}

NodeLoop SearchLoop(plan::Type type, bool right) {
  return plan::VisitType(type, [&]<class T>() -> NodeLoop {
    return right ? Search<true, Stored<T>> : Search<false, Stored<T>>;
  });
}

}  // namespace warpmill::backend::cpu
