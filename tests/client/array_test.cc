// From lazy arrays to plans, and from replies to typed results.
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "tests/client/fixture.h"

namespace warpmill {
namespace {

using enum absl::StatusCode;
using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::HasSubstr;

using Arrays = WithDaemon;

TEST_F(Arrays, SeveralResultsComeFromOneJob) {
  const Array x(std::vector{2.5F, -1.0F, 7.0F});
  Report report;
  ASSERT_OK_AND_ASSIGN(const auto results,
                       client_->With({.report = &report})
                           .Compute<float, int64_t, Resident, AnyBuffer>(Sort(x), ArgMax(x).index,
                                                                         Select(x, x > 0), x < 0));
  const auto& [sorted, index, positive, negative] = results;
  EXPECT_THAT(sorted, ElementsAre(-1, 2.5, 7));
  EXPECT_EQ(index.item(), 2);
  EXPECT_TRUE(index.scalar());
  EXPECT_EQ(positive.size(), 2);
  EXPECT_EQ(positive.type(), Type::kFloat32);
  EXPECT_THAT(negative.As<bool>(), IsOkAndHolds(ElementsAre(false, true, false)));
  EXPECT_THAT(negative.As<uint8_t>(), StatusIs(kInvalidArgument, HasSubstr("holds BOOL")));
  EXPECT_THAT(report.device, testing::StartsWith(TestDevice()));
  EXPECT_GT(report.launches, 0);
}

TEST_F(Arrays, EachOperatorAndFunctionNamesItsOwn) {
  const Array a(std::vector{-7, 6, 0});
  const Array b(std::vector{2, 6, 3});
  const Array f(std::vector<double>{-1.5, INFINITY, NAN});
  const std::pair<Array, std::vector<double>> cases[] = {
      {a == b, {0, 1, 0}},
      {a != b, {1, 0, 1}},
      {a < b, {1, 0, 1}},
      {a <= b, {1, 1, 1}},
      {a > b, {0, 0, 0}},
      {a >= b, {0, 1, 0}},
      {a + b, {-5, 12, 3}},
      {a - b, {-9, 0, -3}},
      {a * b, {-14, 36, 0}},
      {a / b, {-3.5, 1, 0}},
      {a % b, {1, 0, 0}},
      {a && b, {1, 1, 0}},
      {a || b, {1, 1, 1}},
      {a & b, {0, 6, 0}},
      {a | b, {-5, 6, 3}},
      {a ^ b, {-5, 0, 3}},
      {a << b, {-28, 384, 0}},
      {a >> b, {-2, 0, 0}},
      {-a, {7, -6, 0}},
      {!a, {0, 0, 1}},
      {~a, {6, -7, -1}},
      {10 - a, {17, 4, 10}},
      {FloorDivide(a, b), {-4, 1, 0}},
      {Minimum(a, b), {-7, 6, 0}},
      {Maximum(a, b), {2, 6, 3}},
      {LogicalXor(a, b), {0, 0, 1}},
      {Abs(a), {7, 6, 0}},
      {Floor(a / 2), {-4, 3, 0}},
      {Ceil(a / 2), {-3, 3, 0}},
      {Sqrt(a * a), {7, 6, 0}},
      {Exp(a * 0), {1, 1, 1}},
      {Log(b * 0 + 1), {0, 0, 0}},
      {IsNan(f), {0, 0, 1}},
      {IsFinite(f), {1, 0, 0}},
      {Where(a < 0, b, 9), {2, 9, 9}},
      {Cast(a, Type::kUint8), {249, 6, 0}},
      {BitCast(a, Type::kUint32), {0x1p32 - 7, 6, 0}}};
  for (const auto& entry : cases) {
    EXPECT_THAT(client_->Compute<double>(Cast(entry.first, Type::kFloat64)),
                IsOkAndHolds(ElementsAreArray(entry.second)))
        << "case " << &entry - cases;
  }
}

TEST_F(Arrays, ANumberHasATypeOnlyIfGivenOne) {
  const Array x(std::vector<int8_t>{100});
  const Array hundred = 100;
  ASSERT_OK_AND_ASSIGN(const auto results,
                       client_->Compute<int8_t, int64_t, int16_t, Float16>(
                           x + hundred, hundred, x + Array::Constant(100, Type::kInt16),
                           x * Array::Scalar(Float16{0x3c00})));
  EXPECT_EQ(std::get<0>(results).item(), -56);
  EXPECT_EQ(std::get<1>(results).item(), 100);
  EXPECT_EQ(std::get<2>(results).item(), 200);
  EXPECT_EQ(std::get<3>(results).item().bits, 0x5640);
}

TEST_F(Arrays, AScalarResultStaysAScalar) {
  const Array x(std::vector<int64_t>{1, 2, 3});
  ASSERT_OK_AND_ASSIGN(const Resident there, client_->Persist(Sum(x)));
  ASSERT_OK_AND_ASSIGN(const AnyBuffer here, client_->Compute(Max(x)));
  EXPECT_THAT(client_->Compute<int64_t>(x + there * Array(here)),
              IsOkAndHolds(ElementsAre(19, 20, 21)));
}

TEST_F(Arrays, ALengthIsAScalarOfTheSameJob) {
  const Array x(std::vector{4, -1, 6, 8});
  const Array positives = Length(Select(x, x > 0));
  ASSERT_OK_AND_ASSIGN(const auto results, client_->Compute<int64_t, int64_t, int, int64_t>(
                                               positives, x * positives,
                                               Slice(x, {.stop = positives - 1}), Length(x + 1)));
  EXPECT_TRUE(std::get<0>(results).scalar());
  EXPECT_EQ(std::get<0>(results).item(), 3);
  EXPECT_THAT(std::get<1>(results), ElementsAre(12, -3, 18, 24));
  EXPECT_THAT(std::get<2>(results), ElementsAre(4, -1));
  EXPECT_EQ(std::get<3>(results).item(), 4);
}

TEST_F(Arrays, DeepWideAndSharedExpressionsFitTheProtocol) {
  const Array x(std::vector<uint64_t>{1, 2});
  Array deep = x;
  for (int i = 0; i < 3000; ++i) deep = deep + 1;
  EXPECT_THAT(client_->Compute<uint64_t>(deep), IsOkAndHolds(ElementsAre(3001, 3002)));

  std::vector<Array> wide(2048, x);
  for (size_t i = 0; i + 1 < wide.size(); i += 2) wide.push_back(wide[i] + wide[i + 1]);
  EXPECT_THAT(client_->Compute<uint64_t>(wide.back()), IsOkAndHolds(ElementsAre(2048, 4096)));

  Array shared = x;
  for (int i = 0; i < 62; ++i) shared = shared + shared;
  EXPECT_THAT(client_->Compute<uint64_t>(shared),
              IsOkAndHolds(ElementsAre(uint64_t{1} << 62, uint64_t{1} << 63)));
}

TEST_F(Arrays, AJobOfHundredsOfStepsIsOneCall) {
  Array x(std::vector<int64_t>{5, 1, 4, 2, 3});
  for (int i = 0; i < 100; ++i) x = Sort(Select(x, x > 1), {.descending = i % 2 == 0});
  EXPECT_THAT(client_->Compute<int64_t>(x), IsOkAndHolds(ElementsAre(2, 3, 4, 5)));
}

TEST_F(Arrays, TooLargeAGraphIsRefusedAndHarmsNothing) {
  const Array x(std::vector{1, 2});
  Array endless = x;
  for (int i = 0; i < 300'000; ++i) endless = i % 2 == 0 ? -endless : Sort(endless);
  EXPECT_THAT(client_->Compute(endless), StatusIs(kResourceExhausted, HasSubstr("split the job")));
  EXPECT_THAT(client_->Compute<int64_t>(Sum(x)), IsOkAndHolds(ElementsAre(3)));
}

TEST_F(Arrays, TheDaemonJudgesAPlan) {
  const Array two(std::vector{1, 2});
  const Array three(std::vector{1, 2, 3});
  EXPECT_THAT(client_->Compute(two + three), StatusIs(kInvalidArgument, HasSubstr("steps[2]")));
  EXPECT_THAT(client_->Compute(Array(Type::kInt64, std::as_bytes(std::span("abc")))),
              StatusIs(kInvalidArgument));
  EXPECT_THAT(client_->Compute<int32_t>(Sum(two)),
              StatusIs(kInvalidArgument, HasSubstr("outputs[0] is INT64, not INT32")));
}

}  // namespace
}  // namespace warpmill
