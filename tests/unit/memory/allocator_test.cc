#include "server/memory/allocator.h"

#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "tests/support/status.h"
#include "tests/unit/memory/fake_device.h"

namespace warpmill::memory {
namespace {

using enum absl::StatusCode;

constexpr size_t kPages = 100;
constexpr size_t kCapacity = kPages * kPage;

class AllocatorTest : public testing::Test {
 protected:
  std::unique_ptr<Allocator> Create(std::chrono::seconds patience) {
    return Allocator::Create(std::make_unique<FakePages>(device_), kCapacity, patience).value();
  }
  Block Allocate(size_t size) { return allocator_->Allocate(size, stream_).value(); }

  FakeDevice device_;
  FakeStream stream_;
  FakeStream other_;
  std::unique_ptr<Allocator> allocator_ = Create(std::chrono::seconds(0));
};

TEST_F(AllocatorTest, SizeZeroGivesAnEmptyBlock) {
  Block block = Allocate(0);
  EXPECT_TRUE(block.bytes().empty());
  block.FreeOn(stream_);
  EXPECT_EQ(device_.calls, 0);
}

TEST_F(AllocatorTest, RefusesWhatDoesNotFit) {
  EXPECT_THAT(allocator_->Allocate(SIZE_MAX, stream_), StatusIs(kResourceExhausted));
  const Block block = Allocate(1);
  EXPECT_THAT(allocator_->Allocate(kCapacity - 1, stream_),
              StatusIs(kResourceExhausted, testing::HasSubstr("256 of 409600 are in use")));
}

TEST_F(AllocatorTest, RefusesAnAbsurdCapacity) {
  FakeDevice device;
  for (const size_t capacity : {size_t{0}, SIZE_MAX}) {
    EXPECT_THAT(Allocator::Create(std::make_unique<FakePages>(device), capacity),
                StatusIs(kInvalidArgument));
  }
}

TEST_F(AllocatorTest, TakesTheBestFitAndCoalesces) {
  std::vector<Block> blocks;
  for (const size_t pages : {5, 1, 2, 1, 3, 1}) blocks.push_back(Allocate(pages * kPage));
  const auto* five = blocks[0].bytes().data();
  const auto* two = blocks[2].bytes().data();
  for (const int i : {0, 2, 4}) blocks[i] = Block();
  EXPECT_EQ(Allocate(2 * kPage).bytes().data(), two);
  blocks[1] = Block();
  EXPECT_EQ(Allocate(8 * kPage).bytes().data(), five);
}

TEST_F(AllocatorTest, OnlyItsOwnStreamReusesUnsettledMemory) {
  Block block = Allocate(kPage);
  const auto* address = block.bytes().data();
  block.FreeOn(stream_);
  EXPECT_EQ(allocator_->usage().used, 0);
  EXPECT_NE(allocator_->Allocate(kPage, other_)->bytes().data(), address);

  block = Allocate(kPage);
  EXPECT_EQ(block.bytes().data(), address);
  block.FreeOn(stream_);
  allocator_->Settle(stream_);
  EXPECT_EQ(allocator_->Allocate(kPage, other_)->bytes().data(), address);
  EXPECT_EQ(stream_.waits + other_.waits, 0);
}

TEST_F(AllocatorTest, WaitsForItsOwnStreamAndNeverForAnother) {
  Allocate(kCapacity / 2).FreeOn(stream_);
  EXPECT_THAT(allocator_->Allocate(kCapacity, other_), StatusIs(kResourceExhausted));
  EXPECT_EQ(stream_.waits, 0);

  stream_.on_wait = [] { return absl::InternalError("fault"); };
  EXPECT_THAT(allocator_->Allocate(kCapacity, stream_), StatusIs(kInternal));
  stream_.on_wait = absl::OkStatus;
  EXPECT_EQ(Allocate(kCapacity).bytes().size(), kCapacity);
}

// Each thread keeps within its share, but leaves far more than that unsettled.
TEST_F(AllocatorTest, ThreadsWithinTheirSharesNeverFail) {
  allocator_.reset();
  allocator_ = Create(std::chrono::seconds(600));
  constexpr size_t kThreads = 4;
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      FakeStream stream;
      for (int job = 0; job < 300; ++job) {
        for (const size_t pages : {size_t{7}, size_t{16}, kPages / kThreads}) {
          absl::StatusOr<Block> block = allocator_->Allocate(pages * kPage, stream);
          EXPECT_OK(block);
          if (block.ok()) block->FreeOn(stream);
          std::this_thread::yield();
        }
        allocator_->Settle(stream);
      }
    });
  }
}

TEST_F(AllocatorTest, AWarmJobCallsNoPages) {
  const auto job = [&] {
    Block input = Allocate(20 * kPage);
    Block flag = Allocate(8);
    Block scratch = Allocate(13 * kPage + 1);
    input.FreeOn(stream_);
    Block result = Allocate(30 * kPage);
    scratch.FreeOn(stream_);
    flag.FreeOn(stream_);
    allocator_->Settle(stream_);
    result.Shrink(100);
  };
  // All the pages start out where the job has no use for them.
  std::vector<Block> small(kCapacity / (kPage / 2));
  for (Block& block : small) block = Allocate(kPage / 2);
  small.clear();

  job();
  device_.calls = 0;
  job();
  EXPECT_EQ(device_.calls, 0);
  EXPECT_EQ(stream_.waits, 0);
}

TEST_F(AllocatorTest, MovesPagesOutOfHolesOnAFullDevice) {
  device_.page_limit = kPages;
  std::vector<Block> blocks(kPages);
  for (Block& block : blocks) block = Allocate(kPage);
  for (size_t i = 0; i < kPages; i += 2) blocks[i] = Block();
  EXPECT_TRUE(device_.IsMapped(Allocate(kCapacity / 2).bytes()));
}

TEST_F(AllocatorTest, SmallSurvivorsShareAPage) {
  std::vector<Block> survivors;
  std::vector<Block> temporaries;
  for (size_t i = 0; i < kPage / Allocator::kAlignment; ++i) {
    temporaries.push_back(Allocate(3 * kPage));
    survivors.push_back(Allocate(8));
  }
  temporaries.clear();
  allocator_->Trim();
  EXPECT_EQ(allocator_->usage().held, kPage);
}

}  // namespace
}  // namespace warpmill::memory
