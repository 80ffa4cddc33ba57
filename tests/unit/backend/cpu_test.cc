// What the conformance suite cannot arrange: thread counts, and memory that changes under a launch.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "oneapi/tbb/global_control.h"
#include "oneapi/tbb/task_arena.h"
#include "server/backend/cpu/open.h"
#include "server/backend/cpu/parallel.h"
#include "tests/support/status.h"

namespace warpmill::backend::cpu {
namespace {

using plan::Fold;
using plan::Node;
using plan::Type;
using Kind = Node::Kind;

constexpr int64_t kLength = 17 * kTileLength + 1234;

plan::Formula Column(Type type) {
  return {.nodes = {{.kind = Kind::kColumn, .type = type, .slot = 0}}, .results = {0}};
}

class CpuTest : public testing::Test {
 protected:
  struct Arguments {
    std::vector<const void*> arrays;
    std::vector<void*> outputs;
    std::vector<uint64_t> constants;
  };

  // Returns the count of a select.
  int64_t Launch(int threads, const plan::Operation& operation, const Arguments& arguments) {
    memory::Block scratch =
        device_->allocator().Allocate(device_->ScratchBytes(operation, kLength), *queue_).value();
    tbb::task_arena(threads).execute([&] {
      EXPECT_OK(queue_->Launch(operation, {.length = kLength,
                                           .arrays = arguments.arrays,
                                           .constants = arguments.constants,
                                           .outputs = arguments.outputs,
                                           .count = queue_->signals().data(),
                                           .scratch = scratch.bytes()}));
    });
    return queue_->signals()[0];
  }

  template <class Key>
  void CheckSorts(Type type, int threads, uint64_t distinct) {
    std::vector<Key> keys(kLength);
    for (Key& key : keys) key = static_cast<Key>(kernels::Scramble(random_() % distinct));
    std::vector<int64_t> order(kLength);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int64_t i) { return keys[i]; });
    std::vector<Key> expected;
    for (const int64_t i : order) expected.push_back(keys[i]);

    std::vector<Key> sorted(kLength);
    std::vector<int64_t> indices(kLength);
    Launch(threads, {plan::Sort{.key = type, .payload = plan::Sort::Payload::kIndices}},
           {.arrays = {keys.data()}, .outputs = {sorted.data(), indices.data()}});
    Launch(threads, {plan::Sort{.key = type}}, {.arrays = {keys.data()}, .outputs = {keys.data()}});
    EXPECT_TRUE(indices == order && sorted == expected && keys == expected)
        << Name(type) << ", " << threads << " threads, " << distinct << " distinct";
  }

  const tbb::global_control allow_{tbb::global_control::max_allowed_parallelism, 8};
  std::mt19937_64 random_{1};
  std::unique_ptr<Device> device_ = Open(size_t{64} << 20).value();
  std::unique_ptr<Queue> queue_ = device_->NewQueue().value();
};

TEST_F(CpuTest, FloatSumsHaveTheSameBitsOnAnyNumberOfThreads) {
  std::vector<double> x(kLength);
  for (double& e : x) e = std::ldexp(std::normal_distribution()(random_), int(random_() % 40));
  const Fold sum = {Fold::Kind::kSum, Type::kFloat64};

  for (const plan::Primitive& primitive :
       std::vector<plan::Primitive>{plan::Reduce{{sum}}, plan::Scan{.fold = sum},
                                    plan::Scan{.fold = sum, .reverse = true}}) {
    const auto run = [&](int threads) {
      std::vector<uint64_t> bits(kLength);
      Launch(threads, {primitive, Column(Type::kFloat64)},
             {.arrays = {x.data()}, .outputs = {bits.data()}});
      return bits;
    };
    const std::vector<uint64_t> alone = run(1);
    EXPECT_NE(alone[0], 0);
    for (const int threads : {2, 3, 8}) EXPECT_TRUE(run(threads) == alone) << threads;
  }
}

TEST_F(CpuTest, SortsOnAnyNumberOfThreads) {
  for (const auto& [threads, distinct] : {std::pair{1, 1 << 30}, {3, 5}, {4, 1}, {7, 1 << 30}}) {
    CheckSorts<int8_t>(Type::kInt8, threads, distinct);
    CheckSorts<int16_t>(Type::kInt16, threads, distinct);
    CheckSorts<uint32_t>(Type::kUint32, threads, distinct);
    CheckSorts<int64_t>(Type::kInt64, threads, distinct);
  }
}

// Selects table[index] where mask, while another thread rewrites both index and mask.
TEST_F(CpuTest, WritesWhatItCountsWhileColumnsChange) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "the race is the point";
#endif
  constexpr int32_t kUnwritten = -1;
  const std::vector<int32_t> table = {7, 7, 7};
  std::vector<int64_t> index(kLength);
  std::vector<uint8_t> mask(kLength);
  const plan::Formula formula = {
      .nodes = {{.kind = Kind::kColumn, .type = Type::kInt64, .slot = 0},
                {.kind = Kind::kConstant, .type = Type::kInt64, .slot = 0},
                {.kind = Kind::kGather, .type = Type::kInt32, .slot = 1, .arguments = {0, 1, -1}},
                {.kind = Kind::kColumn, .type = Type::kBool, .slot = 2}},
      .results = {2, 3}};

  const std::jthread client([&](const std::stop_token& stop) {
    for (int round = 0; !stop.stop_requested(); ++round) {
      std::ranges::fill(index, round % 2 == 0 ? int64_t{1} << 40 : 1);
      std::ranges::fill(mask, round % 3);
    }
  });
  for (int round = 0; round < 20; ++round) {
    std::vector<int32_t> out(kLength, kUnwritten);
    const int64_t count = Launch(2, {plan::Select{{std::nullopt}}, formula},
                                 {.arrays = {index.data(), table.data(), mask.data()},
                                  .outputs = {out.data()},
                                  .constants = {table.size()}});
    ASSERT_LE(count, kLength);
    const auto end = out.begin() + count;
    EXPECT_TRUE(std::all_of(out.begin(), end, [](int32_t e) { return e == 0 || e == 7; }));
    EXPECT_EQ(std::count(end, out.end(), kUnwritten), kLength - count);
  }
}

// Random graphs, in which buffers are shared in every way, against one index at a time.
TEST_F(CpuTest, SharedBuffersKeepEveryValueUntilItsLastUse) {
  for (int round = 0; round < 20; ++round) {
    plan::Formula formula = {.nodes = {{.kind = Kind::kIndex, .type = Type::kInt64}}};
    const auto earlier = [&] { return static_cast<int>(random_() % formula.nodes.size()); };
    while (formula.nodes.size() < 40) {
      const Node choices[] = {
          {.kind = Kind::kConstant, .type = Type::kInt64, .slot = 0},
          {.kind = Kind::kBitCast, .type = Type::kInt64, .arguments = {earlier(), -1, -1}},
          {Kind::kCall, Type::kInt64, plan::Function::kAdd, -1, {earlier(), earlier(), -1}}};
      formula.nodes.push_back(choices[std::min<size_t>(random_() % 6, 2)]);
    }
    formula.results = {39, earlier()};
    std::vector<int64_t> out[2] = {std::vector<int64_t>(kLength), std::vector<int64_t>(kLength)};
    Launch(2, {plan::Map{}, formula},
           {.outputs = {out[0].data(), out[1].data()}, .constants = {3}});

    for (int64_t i = 0; i < kLength; i += 997) {
      std::vector<int64_t> values;
      for (const Node& node : formula.nodes) {
        int64_t value = node.kind == Kind::kIndex ? i : node.kind == Kind::kConstant ? 3 : 0;
        for (const int argument : node.arguments) value += argument < 0 ? 0 : values[argument];
        values.push_back(value);
      }
      for (const int k : {0, 1}) ASSERT_EQ(out[k][i], values[formula.results[k]]);
    }
  }
}

}  // namespace
}  // namespace warpmill::backend::cpu
