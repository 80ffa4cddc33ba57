// Pages and streams that only keep records, and fail a test that misuses them.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>

#include "gtest/gtest.h"
#include "server/memory/pages.h"

namespace warpmill::memory {

inline constexpr size_t kPage = 4096;

class FakeStream : public Stream {
 public:
  absl::Status Wait() override {
    ++waits;
    return on_wait();
  }

  int waits = 0;
  std::function<absl::Status()> on_wait = absl::OkStatus;
};

// What a test sees of its FakePages, which the allocator owns.
struct FakeDevice {
  bool IsMapped(std::span<std::byte> bytes) const {
    const size_t begin = bytes.data() - base;
    for (size_t slot = begin / kPage; slot * kPage < begin + bytes.size(); ++slot) {
      if (!mapped.contains(base + slot * kPage)) return false;
    }
    return true;
  }

  size_t page_limit = SIZE_MAX;
  std::function<bool()> should_fail = [] { return false; };
  std::function<void(std::byte*)> on_unmap = [](std::byte*) {};

  std::byte* base = nullptr;
  std::set<Pages::Page> loose;  // Created, and not mapped.
  std::map<std::byte*, Pages::Page> mapped;
  int calls = 0;
};

class FakePages : public Pages {
 public:
  explicit FakePages(FakeDevice& device) : device_(device) {}
  ~FakePages() override {
    EXPECT_TRUE(device_.loose.empty() && device_.mapped.empty()) << "pages leaked";
    if (size_ > 0) munmap(device_.base, size_);
  }

  size_t page_size() const override { return kPage; }

  absl::StatusOr<std::byte*> Reserve(size_t size) override {
    size_ = size;
    void* base = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return device_.base = static_cast<std::byte*>(base);
  }

  absl::StatusOr<Page> Create() override {
    ++device_.calls;
    if (device_.loose.size() + device_.mapped.size() >= device_.page_limit ||
        device_.should_fail()) {
      return absl::ResourceExhaustedError("no page");
    }
    device_.loose.insert(next_);
    return next_++;
  }

  void Destroy(Page page) override {
    ++device_.calls;
    EXPECT_EQ(device_.loose.erase(page), 1);
  }

  absl::Status Map(Page page, std::byte* address) override {
    ++device_.calls;
    if (device_.should_fail()) return absl::InternalError("cannot map");
    const size_t offset = address - device_.base;
    EXPECT_TRUE(offset < size_ && offset % kPage == 0) << offset;
    EXPECT_EQ(device_.loose.erase(page), 1);
    EXPECT_TRUE(device_.mapped.emplace(address, page).second);
    return absl::OkStatus();
  }

  void Unmap(std::byte* address) override {
    ++device_.calls;
    device_.on_unmap(address);
    const auto entry = device_.mapped.extract(address);
    ASSERT_FALSE(entry.empty());
    device_.loose.insert(entry.mapped());
  }

 private:
  FakeDevice& device_;
  size_t size_ = 0;
  Page next_ = 0;
};

}  // namespace warpmill::memory
