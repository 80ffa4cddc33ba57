// What the conformance suite cannot arrange: thread counts, and memory that changes under a launch.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <optional>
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

constexpr int64_t kUnwritten = -1;
// From a head at every index to runs that span several tiles.
constexpr int64_t kMeanRunLengths[] = {1, 3, 200, 4 * kTileLength};

// Result k is array k.
plan::Formula Columns(std::initializer_list<Type> types) {
  plan::Formula formula;
  for (const Type type : types) {
    const auto k = static_cast<int>(formula.nodes.size());
    formula.nodes.push_back({.kind = Kind::kColumn, .type = type, .slot = k});
    formula.results.push_back(k);
  }
  return formula;
}

std::vector<int64_t> NewOutput() { return std::vector<int64_t>(kLength, kUnwritten); }

// Whether `output` holds `expected`, and is unwritten after it.
bool Holds(const std::vector<int64_t>& output, std::vector<int64_t> expected) {
  expected.resize(kLength, kUnwritten);
  return output == expected;
}

class CpuTest : public testing::Test {
 protected:
  struct Arguments {
    std::vector<const void*> arrays;
    std::vector<void*> outputs;
    std::vector<uint64_t> constants;
    const void* aside = nullptr;
    int64_t size = 0;
  };

  // Returns the count of a select.
  int64_t Launch(int threads, const plan::Operation& operation, const Arguments& arguments) {
    memory::Block scratch = device_->allocator()
                                .Allocate(device_->ScratchBytes(operation, kLength, 0), *queue_)
                                .value();
    tbb::task_arena(threads).execute([&] {
      EXPECT_OK(queue_->Launch(operation, {.length = kLength,
                                           .arrays = arguments.arrays,
                                           .constants = arguments.constants,
                                           .outputs = arguments.outputs,
                                           .aside = arguments.aside,
                                           .count = queue_->signals().data(),
                                           .size = arguments.size,
                                           .scratch = scratch.bytes()}));
    });
    return queue_->signals()[0];
  }

  std::vector<int64_t> NumbersBelow(int64_t bound) {
    std::vector<int64_t> numbers(kLength);
    for (int64_t& number : numbers) number = static_cast<int64_t>(random_() % bound);
    return numbers;
  }

  std::vector<uint8_t> Heads(int64_t mean_run_length) {
    std::vector<uint8_t> heads(kLength);
    for (uint8_t& head : heads) head = random_() % mean_run_length == 0;
    heads[0] = 1;
    return heads;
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
  std::unique_ptr<Queue> queue_ = device_->NewQueue({}).value();
};

TEST_F(CpuTest, FloatSumsHaveTheSameBitsOnAnyNumberOfThreads) {
  std::vector<double> x(kLength);
  for (double& e : x) e = std::ldexp(std::normal_distribution()(random_), int(random_() % 40));
  const Fold sum = {Fold::Kind::kSum, Type::kFloat64};

  const std::vector<uint8_t> heads = Heads(kTileLength);
  const plan::Formula whole = Columns({Type::kFloat64});
  const plan::Formula segmented = Columns({Type::kFloat64, Type::kBool});
  const plan::Operation operations[] = {{plan::Reduce{{sum}}, whole},
                                        {plan::Scan{.fold = sum}, whole},
                                        {plan::Scan{.fold = sum, .reverse = true}, whole},
                                        {plan::Scan{.fold = sum}, segmented},
                                        {plan::Select{{sum}}, segmented}};

  for (const plan::Operation& operation : operations) {
    const auto run = [&](int threads) {
      std::vector<uint64_t> bits(kLength);
      Launch(threads, operation, {.arrays = {x.data(), heads.data()}, .outputs = {bits.data()}});
      return bits;
    };
    const std::vector<uint64_t> alone = run(1);
    EXPECT_NE(alone[0], 0);
    for (const int threads : {2, 3, 8}) EXPECT_TRUE(run(threads) == alone) << threads;
  }
}

TEST_F(CpuTest, SegmentsGiveTheSameBitsOnAnyNumberOfThreads) {
  std::vector<double> x(kLength);
  for (double& e : x) e = std::ldexp(std::normal_distribution()(random_), int(random_() % 40));
  // Tiles of empty segments, then short ones, and then one of many tiles.
  std::vector<int64_t> offsets(2 * kTileLength);
  while (offsets.back() < kLength / 4) offsets.push_back(offsets.back() + int64_t(random_() % 20));
  offsets.push_back(kLength);
  const int64_t size = std::ssize(offsets) - 1;
  std::vector<double> ordered = x;
  for (int64_t s = 0; s < size; ++s) {
    std::sort(ordered.begin() + offsets[s], ordered.begin() + offsets[s + 1]);
  }

  const auto run = [&](int threads, const plan::Operation& operation) {
    std::vector<double> out(kLength, kUnwritten);
    Launch(threads, operation,
           {.arrays = {x.data()}, .outputs = {out.data()}, .aside = offsets.data(), .size = size});
    return out;
  };
  const plan::Operation sum = {
      plan::Reduce{{{Fold::Kind::kSum, Type::kFloat64}}, plan::Cuts::kInt64},
      Columns({Type::kFloat64})};
  const std::vector<double> alone = run(1, sum);
  for (int64_t s = 0; s < size; ++s) {
    const double expected =
        std::accumulate(x.begin() + offsets[s], x.begin() + offsets[s + 1], 0.0);
    ASSERT_NEAR(alone[s], expected, 1e-9 * std::abs(expected)) << s;
  }
  for (const int threads : {1, 3, 8}) {
    EXPECT_TRUE(run(threads, sum) == alone) << threads;
    EXPECT_TRUE(run(threads, {plan::Sort{.key = Type::kFloat64, .cuts = plan::Cuts::kInt64}}) ==
                ordered)
        << threads;
  }
}

TEST_F(CpuTest, GarbageOffsetsWriteEachSegmentAndNothingElse) {
  constexpr int64_t kSize = 3 * kTileLength;
  const std::vector<int64_t> x = NumbersBelow(1000);
  const plan::Operation sum = {plan::Reduce{{{Fold::Kind::kSum, Type::kInt64}}, plan::Cuts::kInt64},
                               Columns({Type::kInt64})};
  for (const uint64_t bound : {uint64_t{1}, uint64_t{kLength}, ~uint64_t{0}}) {
    std::vector<int64_t> offsets(kSize + 1);
    for (int64_t& offset : offsets) offset = static_cast<int64_t>(random_() % bound);
    std::vector<int64_t> out = NewOutput();
    Launch(3, sum,
           {.arrays = {x.data()}, .outputs = {out.data()}, .aside = offsets.data(), .size = kSize});
    EXPECT_EQ(std::count(out.begin(), out.begin() + kSize, kUnwritten), 0) << bound;
    EXPECT_EQ(std::count(out.begin() + kSize, out.end(), kUnwritten), kLength - kSize) << bound;
  }
}

TEST_F(CpuTest, ScansRestartAcrossThreads) {
  constexpr int64_t kInitial = 5;
  const std::vector<int64_t> x = NumbersBelow(1000);
  for (const int64_t mean : kMeanRunLengths) {
    const std::vector<uint8_t> restarts = Heads(mean);
    for (const bool reverse : {false, true}) {
      const plan::Scan scan = {{Fold::Kind::kSum, Type::kInt64}, /*exclusive=*/reverse, reverse};
      std::vector<int64_t> expected(kLength);
      for (int64_t step = 0, sum = kInitial; step < kLength; ++step) {
        const int64_t i = reverse ? kLength - 1 - step : step;
        sum = (restarts[i] ? kInitial : sum) + x[i];
        expected[i] = scan.exclusive ? sum - x[i] : sum;
      }
      std::vector<int64_t> sums = NewOutput();
      Launch(3, {scan, Columns({Type::kInt64, Type::kBool})},
             {.arrays = {x.data(), restarts.data()}, .outputs = {sums.data()}, .aside = &kInitial});
      EXPECT_TRUE(sums == expected) << "runs of " << mean << (reverse ? ", in reverse" : "");
    }
  }
}

TEST_F(CpuTest, FoldsRunsAcrossThreads) {
  const std::vector<int64_t> x = NumbersBelow(1000);
  const plan::Select select = {{Fold{Fold::Kind::kArgMax, Type::kInt64}, std::nullopt,
                                Fold{Fold::Kind::kSum, Type::kInt64}}};
  plan::Formula formula = Columns({Type::kInt64, Type::kBool});
  formula.results = {0, 0, 0, 1};
  for (const int64_t mean : kMeanRunLengths) {
    const std::vector<uint8_t> heads = Heads(mean);
    std::vector<int64_t> expected[4];
    auto& [places, highest, firsts, sums] = expected;
    for (auto run = x.begin(); run != x.end();) {
      const auto next_head = std::find(heads.begin() + (run - x.begin()) + 1, heads.end(), 1);
      const auto end = x.begin() + (next_head - heads.begin());
      places.push_back(std::max_element(run, end) - x.begin());
      highest.push_back(x[places.back()]);
      firsts.push_back(*run);
      sums.push_back(std::accumulate(run, end, int64_t{0}));
      run = end;
    }
    std::vector<std::vector<int64_t>> out(4, NewOutput());
    EXPECT_EQ(Launch(3, {select, formula},
                     {.arrays = {x.data(), heads.data()},
                      .outputs = {out[0].data(), out[1].data(), out[2].data(), out[3].data()}}),
              std::ssize(sums));
    for (int k = 0; k < 4; ++k)
      EXPECT_TRUE(Holds(out[k], expected[k])) << k << ", runs of " << mean;
  }
}

TEST_F(CpuTest, PartitionsAcrossThreads) {
  const std::vector<int64_t> x = NumbersBelow(1000);
  for (const int64_t one_in : kMeanRunLengths) {
    const std::vector<uint8_t> mask = Heads(one_in);
    std::vector<int64_t> expected[2];
    for (int64_t i = 0; i < kLength; ++i) expected[mask[i] ? 0 : 1].push_back(x[i]);
    std::vector<std::vector<int64_t>> out(2, NewOutput());
    Launch(3,
           {plan::Select{{std::nullopt}, plan::Select::Mode::kPartition},
            Columns({Type::kInt64, Type::kBool})},
           {.arrays = {x.data(), mask.data()}, .outputs = {out[0].data(), out[1].data()}});
    EXPECT_TRUE(Holds(out[0], expected[0]) && Holds(out[1], expected[1])) << "one in " << one_in;
  }
}

TEST_F(CpuTest, ScattersAcrossThreads) {
  using Mode = plan::Scatter::Mode;
  for (const int64_t size : {0, 5, 60'000, 300'000}) {
    std::vector<int64_t> targets = NumbersBelow(size + 2);
    for (int64_t& target : targets) --target;
    for (const Mode mode : {Mode::kCount, Mode::kLatest, Mode::kStore}) {
      std::vector<int64_t> expected(size);
      for (int64_t i = 0; i < kLength; ++i) {
        if (targets[i] < 0 || targets[i] >= size) continue;
        int64_t& element = expected[targets[i]];
        element = mode == Mode::kCount ? element + 1 : mode == Mode::kLatest ? i + 1 : targets[i];
      }
      plan::Formula formula = Columns({Type::kInt64});
      if (mode == Mode::kStore) formula.results = {0, 0};
      std::vector<int64_t> out = NewOutput();
      Launch(3, {plan::Scatter{mode}, formula},
             {.arrays = {targets.data()}, .outputs = {out.data()}, .size = size});
      EXPECT_TRUE(Holds(out, expected)) << "mode " << static_cast<int>(mode) << ", size " << size;
    }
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

TEST_F(CpuTest, ReducesMoreTilesThanItKeepsTotalsFor) {
  constexpr int64_t kCount = 2 * 2048 * kTileLength + 77;
  const plan::Operation reduce = {
      plan::Reduce{{{Fold::Kind::kSum, Type::kInt64}, {Fold::Kind::kMax, Type::kInt64}}},
      {.nodes = {{.kind = Kind::kIndex, .type = Type::kInt64}}, .results = {0, 0}}};
  int64_t sum = 0;
  int64_t highest = 0;
  void* const outputs[] = {&sum, &highest};
  ASSERT_OK(queue_->Launch(reduce, {.length = kCount, .outputs = outputs}));
  EXPECT_EQ(sum, kCount * (kCount - 1) / 2);
  EXPECT_EQ(highest, kCount - 1);
}

TEST_F(CpuTest, AnEndlessLaunchEndsWithTheErrorOfItsCheck) {
  const std::vector<Node> nodes = {{.kind = Kind::kIndex, .type = Type::kInt64},
                                   {.kind = Kind::kConstant, .type = Type::kBool, .slot = 0}};
  const plan::Operation operations[] = {
      {plan::Reduce{{{Fold::Kind::kSum, Type::kInt64}}}, {nodes, {0}}},
      {plan::Select{{std::nullopt}}, {nodes, {0, 1}}},
      {plan::Scatter{plan::Scatter::Mode::kCount}, {nodes, {0}}}};
  int64_t output = 0;
  void* const outputs[] = {&output};
  const uint64_t never[] = {0};
  const plan::Operands operands = {.length = int64_t{1} << 50,
                                   .constants = never,
                                   .outputs = outputs,
                                   .count = queue_->signals().data(),
                                   .size = 1};
  for (const plan::Operation& operation : operations) {
    int asked = 0;
    const auto check = [&] { return ++asked < 3 ? absl::OkStatus() : absl::CancelledError(); };
    tbb::task_arena(3).execute([&] {
      EXPECT_EQ(queue_->LaunchInterruptibly(operation, operands, check), absl::CancelledError());
    });
    EXPECT_EQ(asked, 3);
  }
}

// Selects table[index] where mask, while another thread rewrites both index and mask.
TEST_F(CpuTest, WritesWhatItCountsWhileColumnsChange) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "the race is the point";
#endif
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
