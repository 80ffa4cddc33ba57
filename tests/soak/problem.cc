#include "tests/soak/problem.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace warpmill::soak {
namespace {

template <class T>
void FillWith(const Keys& keys, Buffer<T> buffer) {
  int64_t rank = keys.start;
  for (T& element : buffer) {
    element = static_cast<T>(keys.Ranked(rank));
    rank += keys.stride;
    if (rank >= keys.length) rank -= keys.length;
  }
}

// `answer` gives the result's element at an index, or its elements at an Array of them.
Problem Pose(std::string_view name, const Array& result, int64_t length, auto answer) {
  const auto check = [=](std::span<const int64_t> found, int64_t step) {
    if (std::ssize(found) != (length + step - 1) / step) {
      return absl::DataLossError(
          absl::StrCat("got ", found.size(), " elements of ", length, ", in steps of ", step));
    }
    for (int64_t i = 0; i < std::ssize(found); ++i) {
      if (found[i] == answer(i * step)) continue;
      return absl::DataLossError(
          absl::StrCat("element ", i * step, " is ", found[i], ", not ", answer(i * step)));
    }
    return absl::OkStatus();
  };
  return {std::string(name), Cast(result, Type::kInt64), length, answer(Arange(length)), check};
}

}  // namespace

Keys Keys::Draw(int64_t length, Generator& random) {
  const bool wide = random() % 2 == 0;
  Keys keys{.type = wide ? Type::kInt64 : Type::kInt32};
  const int bits = std::bit_width(static_cast<uint64_t>(length));
  keys.ties = random() % 2 == 0 ? 0 : static_cast<int>(random() % bits);
  keys.length = length >> keys.ties << keys.ties;
  keys.base = static_cast<int64_t>(random() >> (wide ? 29 : 38));
  keys.spacing = static_cast<int64_t>(1 + random() % (wide ? 512 : 4));
  keys.start = static_cast<int64_t>(random() % keys.length);
  do {
    keys.stride = static_cast<int64_t>(random() % keys.length);
  } while (std::gcd(keys.stride, keys.length) != 1);
  return keys;
}

void Keys::Fill(const AnyBuffer& buffer) const {
  if (type == Type::kInt64) FillWith(*this, *buffer.As<int64_t>());
  else FillWith(*this, *buffer.As<int32_t>());
}

Problem Problem::Draw(const Keys& keys, const Array& input, Generator& random) {
  const int64_t n = keys.length;
  const int64_t distinct = n >> keys.ties;
  const auto upwards = [=](const auto& i) { return keys.Ranked(i); };
  const auto downwards = [=](const auto& i) { return keys.Ranked(n - 1 - i); };
  const auto always = [](int64_t value) { return [=](const auto& i) { return i * 0 + value; }; };
  switch (random() % 11) {
    case 0:
      return Pose("descending sort", Sort(input, {.descending = true}), n, downwards);
    case 1:
      return Pose("float sort", Sort(Cast(input, Type::kFloat64)), n, upwards);
    case 2:
      return Pose("argsort", Gather(input, ArgSort(input)), n, upwards);
    case 3: {
      const int64_t k = std::min(n, static_cast<int64_t>(1 + random() % 2000));
      return Pose("top-k", TopK(input, k).values, k, downwards);
    }
    case 4: {
      const int64_t kept = static_cast<int64_t>(1 + random() % distinct) << keys.ties;
      return Pose("select", Sort(Select(input, input < keys.Ranked(kept))), kept, upwards);
    }
    case 5:
      return Pose("scan", CumulativeSum(AdjacentDifference(input)), n,
                  [=](const auto& i) { return keys.At(i); });
    case 6: {
      const int64_t steps = (distinct * (distinct - 1) / 2) << keys.ties;
      return Pose("sum", Concat({Sum(input)}), 1, always(n * keys.base + steps * keys.spacing));
    }
    case 7:
      return Pose("unique", Unique(input).values, distinct,
                  [=](const auto& i) { return keys.Ranked(i << keys.ties); });
    case 8:
      return Pose("bincount", Bincount(FloorDivide(input - keys.base, keys.spacing)), distinct,
                  always(int64_t{1} << keys.ties));
    case 9:
      return Pose("map", input * 3 + 1, n, [=](const auto& i) { return keys.At(i) * 3 + 1; });
    default:
      return Pose("sort", Sort(input), n, upwards);
  }
}

}  // namespace warpmill::soak
