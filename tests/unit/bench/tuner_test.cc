#include <bit>
#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernels/tuning/sort.h"
#include "kernels/tuning/tiles.h"
#include "server/backend/cuda/routines/target.h"
#include "tests/bench/tuner/search.h"

namespace warpmill::bench {
namespace {

using backend::cuda::PolicyFields;
using backend::cuda::Target;
using kernels::SortPolicy;
using kernels::TilePolicy;
using testing::HasSubstr;

constexpr kernels::Architecture kHopper = kernels::ArchitectureFor(90);
constexpr TilePolicy kTile = {.threads = 256, .blocks = 2, .items = 4, .lines = 8, .batch = 4};

template <class Typed>
Policy FieldsOf(Typed policy) {
  const auto fields = std::bit_cast<PolicyFields<Typed>>(policy);
  return {fields.begin(), fields.end()};
}

template <class Typed>
Typed Overridden(const std::string& text, std::string_view primitive, Typed policy) {
  return Target{kHopper, 1, Target::ParseOverrides(text).value()}.Tune(primitive, policy);
}

// Each neighbour, as the backend makes it of the tuner's override.
template <class Typed>
std::vector<Typed> NeighboursOf(std::string_view primitive, Typed start) {
  const PolicySpace space = PolicySpace::Of(primitive).value();
  std::set<Policy> seen = {FieldsOf(start)};
  std::vector<Typed> neighbours;
  for (const Policy& next : space.Neighbours(FieldsOf(start))) {
    EXPECT_TRUE(seen.insert(next).second) << space.Spell(next);
    neighbours.push_back(Overridden(space.Override(FieldsOf(start), next), primitive, start));
    EXPECT_EQ(FieldsOf(neighbours.back()), next);
  }
  return neighbours;
}

TEST(Overrides, KeepZeroOrReplaceEachField) {
  TilePolicy expected = kTile;
  expected.blocks = 3;
  expected.batch = 0;
  EXPECT_EQ(FieldsOf(Overridden("groups=0,3,0,0,-1", "groups", kTile)), FieldsOf(expected));
  EXPECT_EQ(FieldsOf(Overridden("groups=0,5,0,0,-1;groups=0,3", "groups", kTile)),
            FieldsOf(expected));
  EXPECT_EQ(FieldsOf(Overridden("groups=0,3", "scan", kTile)), FieldsOf(kTile));
}

TEST(Overrides, NameWhatIsWrong) {
  for (const char* text : {"scan=-2", "scan=1,,2", "scan", "sieve=1"}) {
    EXPECT_THAT(Target::ParseOverrides(text).status().message(), HasSubstr(text));
  }
  EXPECT_THAT(PolicySpace::Of("sieve").status().message(), HasSubstr("use one of"));
}

TEST(Overrides, TheChosenPolicyIsTold) {
  Policy told;
  const Target target = {kHopper, 1, Target::ParseOverrides("scan=64").value(),
                         [&](std::string_view /*primitive*/, std::span<const int> fields) {
                           told.assign(fields.begin(), fields.end());
                         }};
  const TilePolicy chosen = target.Tune("scan", kTile);
  EXPECT_EQ(chosen.threads, 64);
  EXPECT_EQ(told, FieldsOf(chosen));
}

TEST(Neighbours, OfTilesKeepTheirRules) {
  for (const char* primitive : {"map", "reduce", "scan", "select", "runs", "segments", "groups"}) {
    for (const TilePolicy start :
         {kTile, TilePolicy{32, 1, 1, 1, 1}, TilePolicy{448, 4, 2, 9, 3}}) {
      const std::vector<TilePolicy> neighbours = NeighboursOf(primitive, start);
      EXPECT_GE(neighbours.size(), 4);
      const bool packs = primitive == std::string("select") || primitive == std::string("runs");
      for (const TilePolicy& next : neighbours) {
        EXPECT_EQ(next.threads % kernels::kWarpSize, 0);
        EXPECT_LE(next.threads, packs ? 992 : 1024);
        EXPECT_GT(next.TileSize() * next.blocks, 0);
        EXPECT_EQ(next.lines % next.batch, 0);
      }
    }
  }
}

TEST(Neighbours, OfSortsKeepTheirRules) {
  for (const kernels::Architecture& architecture : kernels::kArchitectures) {
    const auto neighbours = NeighboursOf("sort", kernels::SortPolicyFor(architecture, {8, 0}));
    EXPECT_GE(neighbours.size(), 12);
    for (const SortPolicy& next : neighbours) {
      EXPECT_EQ(next.split_items % 4 + next.finish_items % 2 + next.finish_bins % 4, 0);
      EXPECT_GT(next.TileSize() * next.split_blocks * next.finish_blocks, 0);
      EXPECT_LT(next.BucketSize(), next.Capacity());
    }
  }
}

// From kTile. The search is ended after `budget` policies.
std::optional<Policy> Search(int rounds, const std::function<std::optional<double>(Policy)>& cost,
                             size_t budget = 1000) {
  std::set<Policy> asked;
  return Descend(PolicySpace::Of("reduce").value(), FieldsOf(kTile), rounds, [&](auto batch) {
    EXPECT_LT(asked.size(), budget);
    std::vector<std::optional<double>> costs;
    for (const Policy& policy : batch) {
      if (asked.size() == budget) break;
      EXPECT_TRUE(asked.insert(policy).second);
      costs.push_back(cost(policy));
    }
    return costs;
  });
}

TEST(Descend, TakesAStepEachRound) {
  const Policy goal = FieldsOf(TilePolicy{512, 2, 4, 8, 2});
  const auto misses = [&](const Policy& policy) {
    double count = 1;
    for (size_t i = 0; i < goal.size(); ++i) count += policy[i] == goal[i] ? 0 : 1;
    return count;
  };
  EXPECT_EQ(misses(Search(1, misses).value()), 2);
  EXPECT_EQ(Search(10, misses), goal);
}

TEST(Descend, StaysForAGainWithinNoise) {
  EXPECT_EQ(Search(3, [](const Policy& policy) { return policy == FieldsOf(kTile) ? 1 : 0.999; }),
            FieldsOf(kTile));
}

TEST(Descend, SkipsWhatIsUnusable) {
  const auto cost = [](const Policy& policy) {
    return policy[0] > 320 ? std::nullopt : std::optional(1.0 / policy[0]);
  };
  EXPECT_EQ(Search(5, cost).value()[0], 320);
  EXPECT_EQ(Search(5, [](const Policy& /*policy*/) { return std::nullopt; }), std::nullopt);
}

TEST(Descend, EndsEarlyWithTheBestSoFar) {
  Policy last;
  double cost = 100;
  const auto ever_cheaper = [&](const Policy& policy) {
    last = policy;
    return --cost;
  };
  const std::optional<Policy> best = Search(5, ever_cheaper, 4);
  EXPECT_EQ(best, last);
}

}  // namespace
}  // namespace warpmill::bench
