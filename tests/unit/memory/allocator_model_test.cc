// Random traces, checked against a model that remembers who holds each 256 bytes.
#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "server/memory/allocator.h"
#include "tests/unit/memory/fake_device.h"

namespace warpmill::memory {
namespace {

constexpr size_t kUnit = Allocator::kAlignment;
constexpr size_t kCapacity = 64 * kPage;

class AllocatorModelTest : public testing::TestWithParam<int> {
 protected:
  // A unit's holder is one of these, or the stream on which it is unsettled.
  static constexpr int kNobody = -1;
  static constexpr int kBlock = -2;
  static constexpr int kStreams = 3;

  AllocatorModelTest() {
    for (int s = 0; s < kStreams; ++s) {
      streams_[s].on_wait = [this, s] {
        EXPECT_EQ(s, requester_);
        std::ranges::replace(holders_, s, kNobody);
        return absl::OkStatus();
      };
    }
    device_.on_unmap = [this](std::byte* address) {
      for (const int holder : Holders({address, kPage})) EXPECT_EQ(holder, kNobody);
    };
  }

  ~AllocatorModelTest() override {
    blocks_.clear();
    std::ranges::fill(holders_, kNobody);
  }

  void RunTrace() {
    for (int step = 0; step < 2000 && !HasFailure(); ++step) {
      const int stream = static_cast<int>(Below(kStreams));
      const size_t choice = Below(100);
      if (choice < 50 || blocks_.empty()) Allocate(1 + Below(kCapacity >> Below(12)), stream);
      else if (choice < 65) Free(kNobody);
      else if (choice < 85) Free(stream);
      else if (choice < 90) Shrink();
      else if (choice < 99) Settle(stream);
      else Trim();
      EXPECT_EQ(allocator_->usage().used, Held(kBlock));
      EXPECT_EQ(allocator_->usage().held, device_.mapped.size() * kPage);
      EXPECT_TRUE(device_.loose.empty());
    }
  }

  bool Allocate(size_t size, int stream) {
    size_t taken = Held(kBlock);
    for (int s = 0; s < kStreams; ++s) taken += s == stream ? 0 : Held(s);
    const size_t pages_before = device_.mapped.size();

    requester_ = stream;
    absl::StatusOr<Block> block = allocator_->Allocate(size, streams_[stream]);
    if (!block.ok()) {
      EXPECT_TRUE(faulty_ || taken + size > kCapacity) << block.status();
      return false;
    }
    EXPECT_EQ(block->bytes().size(), size);
    EXPECT_EQ((block->bytes().data() - device_.base) % kUnit, 0);
    EXPECT_TRUE(device_.IsMapped(block->bytes()));
    for (int& holder : Holders(block->bytes())) {
      EXPECT_TRUE(holder == kNobody || holder == stream) << holder;
      holder = kBlock;
    }
    EXPECT_LE(Held(kBlock), kCapacity);
    // The cache does not grow past the capacity, unless all of it is needed.
    if (device_.mapped.size() > std::max(pages_before, kCapacity / kPage + 1)) {
      EXPECT_EQ(IdlePages(), 0);
    }
    blocks_.push_back(*std::move(block));
    return true;
  }

  void Free(int holder) {
    std::swap(blocks_[Below(blocks_.size())], blocks_.back());
    std::ranges::fill(Holders(blocks_.back().bytes()), holder);
    if (holder != kNobody) blocks_.back().FreeOn(streams_[holder]);
    blocks_.pop_back();
  }

  void Shrink() {
    Block& block = blocks_[Below(blocks_.size())];
    std::ranges::fill(Holders(block.bytes()), kNobody);
    block.Shrink(1 + Below(block.bytes().size()));
    std::ranges::fill(Holders(block.bytes()), kBlock);
  }

  void Settle(int stream) {
    std::ranges::replace(holders_, stream, kNobody);
    allocator_->Settle(streams_[stream]);
  }

  void Trim() {
    allocator_->Trim();
    EXPECT_EQ(IdlePages(), 0);
  }

  void ExpectTheLargestJobToRun() {
    for (int s = 0; s < kStreams; ++s) Settle(s);
    while (Held(kBlock) > kCapacity / 4) Free(kNobody);
    EXPECT_TRUE(Allocate(kCapacity - Held(kBlock), 0));
  }

  size_t Below(size_t bound) { return random_() % bound; }
  size_t Held(int holder) const { return std::ranges::count(holders_, holder) * kUnit; }

  std::span<int> Holders(std::span<std::byte> bytes) {
    return std::span(holders_).subspan((bytes.data() - device_.base) / kUnit,
                                       Allocator::Footprint(bytes.size()) / kUnit);
  }

  size_t IdlePages() {
    return std::ranges::count_if(device_.mapped, [&](const auto& entry) {
      return std::ranges::count(Holders({entry.first, kPage}), kNobody) == kPage / kUnit;
    });
  }

  std::mt19937_64 random_ = std::mt19937_64(GetParam());
  std::vector<int> holders_ = std::vector<int>(8 * kCapacity / kUnit, kNobody);
  bool faulty_ = false;
  int requester_ = kNobody;
  FakeDevice device_;
  std::array<FakeStream, kStreams> streams_;
  std::unique_ptr<Allocator> allocator_ =
      Allocator::Create(std::make_unique<FakePages>(device_), kCapacity, /*patience=*/{}).value();
  std::vector<Block> blocks_;
};

TEST_P(AllocatorModelTest, FailsOnlyForLackOfBytes) {
  RunTrace();
  ExpectTheLargestJobToRun();
}

TEST_P(AllocatorModelTest, RecoversFromFailuresOfTheDevice) {
  faulty_ = true;
  device_.page_limit = kCapacity / kPage * 3 / 4;
  device_.should_fail = [this] { return Below(30) == 0; };
  RunTrace();

  device_.page_limit = SIZE_MAX;
  device_.should_fail = [] { return false; };
  ExpectTheLargestJobToRun();
}

INSTANTIATE_TEST_SUITE_P(Seeds, AllocatorModelTest, testing::Range(0, 6));

}  // namespace
}  // namespace warpmill::memory
