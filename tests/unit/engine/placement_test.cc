#include "server/engine/placement.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "base/wire.h"
#include "gtest/gtest.h"
#include "kernels/core/basics.h"

namespace warpmill::engine {
namespace {

using Kind = Placement::Spot::Kind;

plan::Result Lent(bool direct, bool may_fall_short) {
  return {.type = plan::Type::kUint8,
          .place = plan::Result::Place::kLent,
          .direct = direct,
          .may_fall_short = may_fall_short};
}

TEST(PlacementTest, LoanAsLargeAsTheResultsHoldsThemAll) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 5000; ++trial) {
    std::vector<plan::Result> results(1 + random() % 5);
    std::vector<int64_t> lengths, bounds;
    size_t total = 0;
    for (plan::Result& result : results) {
      result = Lent(random() % 4 != 0, random() % 2 == 0);
      lengths.push_back(random() % 5 == 0 ? 0 : random() % 2000);
      bounds.push_back(lengths.back() + (result.may_fall_short ? random() % 3000 : 0));
      total += kernels::RoundUp(size_t(lengths.back()), kLentAlignment);
    }
    std::vector<std::byte> loan(total + 1);
    Placement placement(results, loan);
    std::vector<size_t> order(results.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);

    // Each result marks what it may write while the launches run, and later what it keeps.
    const auto mark = [&](std::byte* address, int64_t size) {
      ASSERT_LE(address + size, loan.data() + loan.size());
      ASSERT_EQ(std::count(address, address + size, std::byte{1}), 0) << "trial " << trial;
      std::fill_n(address, size, std::byte{1});
    };
    for (const size_t i : order) {
      if (const auto address = placement.ClaimDirect(i, bounds[i])) mark(*address, bounds[i]);
    }
    std::ranges::fill(loan, std::byte{0});
    for (size_t i = 0; const Placement::Spot& spot : placement.Decide(lengths)) {
      ASSERT_NE(spot.kind, Kind::kResident) << "trial " << trial;
      mark(spot.address, lengths[i++]);
    }
  }
}

TEST(PlacementTest, LaunchesWriteAllExactResultsAndAPairOfOthersThemselves) {
  const std::vector results = {Lent(true, false), Lent(true, false), Lent(true, true),
                               Lent(true, true)};
  std::vector<std::byte> loan(results.size() * kLentAlignment);
  Placement placement(results, loan);
  for (size_t i = 0; i < results.size(); ++i) {
    EXPECT_EQ(placement.ClaimDirect(i, kLentAlignment), &loan[i * kLentAlignment]);
  }
}

}  // namespace
}  // namespace warpmill::engine
