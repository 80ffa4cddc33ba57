// What kernels/core means, as the host compiles it.

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "kernels/core/folds.h"
#include "kernels/core/key_order.h"

namespace warpmill::kernels {
namespace {

// Every value of a narrow type; of a wide one, those next to each special value, and random ones.
template <class T>
std::vector<T> Samples() {
  using Bits = BitsOf<T>;
  std::vector<T> samples;
  std::mt19937_64 random(1);
  for (u64 i = 0; i < 1 << 16; ++i)
    samples.push_back(BitCast<T>(Bits(sizeof(T) <= 2 ? i : random())));
  for (const T special : {T{}, Lowest<T>(), Highest<T>(), BitCast<T>(kSignBit<T>)}) {
    for (const int step : {-1, 0, 1})
      samples.push_back(BitCast<T>(Bits(BitCast<Bits>(special) + step)));
  }
  return samples;
}

template <class T>
class KeyOrderTest : public testing::Test {};
using KeyTypes = testing::Types<i8, u16, i32, u64, Float16, BFloat16, float, double>;
TYPED_TEST_SUITE(KeyOrderTest, KeyTypes);

TYPED_TEST(KeyOrderTest, CodesDecodeAndFollowTheValuesWithNansLast) {
  using T = TypeParam;
  using Bits = BitsOf<T>;
  for (const bool descending : {false, true}) {
    const KeyOrderOf<T> order(OrderSpec::Of<T>(descending));
    std::vector<T> keys = Samples<T>();
    std::ranges::sort(keys, {}, [&](T key) { return order.Encode(BitCast<Bits>(key)); });
    for (size_t i = 1; i < keys.size(); ++i) {
      const auto a = Widen(keys[i - 1]);
      const auto b = Widen(keys[i]);
      const Bits bits = BitCast<Bits>(keys[i]);
      ASSERT_EQ(order.Decode(order.Encode(bits)), bits);
      ASSERT_TRUE(IsNan(b) || (descending ? a >= b : a <= b)) << +a << " before " << +b;
      const bool tie = a == b || (IsNan(a) && IsNan(b));
      ASSERT_EQ(order.EncodeTied(BitCast<Bits>(keys[i - 1])) == order.EncodeTied(bits), tie) << +b;
    }
  }
}

template <class T>
class ShortFloatTest : public testing::Test {};
using ShortFloats = testing::Types<Float16, BFloat16>;
TYPED_TEST_SUITE(ShortFloatTest, ShortFloats);

TYPED_TEST(ShortFloatTest, DoublesRoundOnceToNearestEven) {
  using T = TypeParam;
  for (u16 low = 0; low + 1 < kInfinityBits<T>; ++low) {
    const auto high = u16(low + 1);
    const double middle = (Convert<double>(T{low}) + Convert<double>(T{high})) / 2;
    ASSERT_EQ(Convert<T>(middle).bits, low % 2 == 0 ? low : high);
    ASSERT_EQ(Convert<T>(std::nextafter(middle, 0.0)).bits, low);
    ASSERT_EQ(Convert<T>(-std::nextafter(middle, INFINITY)).bits, high | kSignBit<T>);
  }
}

TEST(Convert, AWideIntegerRoundsOnce) {
  constexpr i64 kTie = (i64{1} << 60) + (i64{1} << 52);
  EXPECT_EQ(Convert<double>(Convert<BFloat16>(kTie)), 0x1p60);
  EXPECT_EQ(Convert<double>(Convert<BFloat16>(kTie + 1)), 0x1.02p60);
  EXPECT_EQ(Convert<double>(Convert<BFloat16>(-kTie - 1)), -0x1.02p60);
  EXPECT_EQ(Convert<double>(Convert<BFloat16>(u64(kTie) * 8 + 1)), 0x1.02p63);
}

TEST(Convert, AFloatThatDoesNotFitGivesZero) {
  EXPECT_EQ(Convert<i8>(-128.9), -128);
  EXPECT_EQ(Convert<i8>(-129.0), 0);
  EXPECT_EQ(Convert<u8>(255.9F), 255);
  EXPECT_EQ(Convert<u8>(256.0F), 0);
  EXPECT_EQ(Convert<i64>(-0x1p63), Lowest<i64>());
  EXPECT_EQ(Convert<i64>(0x1p63), 0);
  EXPECT_EQ(Convert<u64>(NAN), 0U);
}

// However a stretch is cut in two, its state is that of its halves.
TEST(Folds, SegmentedStatesCombineAssociatively) {
  using Found = folds::ArgMin<i8>;
  using Fold = folds::Segmented<Found, folds::Sum<u64>>;
  std::mt19937 random(2);
  std::vector<Fold::State> rows(40);
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = {Found::Lift(i8(random() % 4), i64(i)), random() % 9 == 0};
  }
  const auto fold = [&](size_t begin, size_t end) {
    Fold::State state = Fold::Identity();
    for (size_t i = begin; i < end; ++i) state = Fold::Combine(state, rows[i]);
    return state;
  };
  for (size_t end = 0; end <= rows.size(); ++end) {
    for (size_t cut = 0; cut <= end; ++cut) {
      const Fold::State halves = Fold::Combine(fold(0, cut), fold(cut, end));
      ASSERT_EQ(halves.value.index, fold(0, end).value.index);
      ASSERT_EQ(halves.heads, fold(0, end).heads);
    }
  }
}

}  // namespace
}  // namespace warpmill::kernels
