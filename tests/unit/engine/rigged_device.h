#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <utility>

#include "base/mutex.h"
#include "base/status.h"
#include "server/backend/cpu/host_memory.h"
#include "server/backend/cpu/open.h"
#include "server/backend/device.h"

namespace warpmill::engine {

// The CPU backend, with calls that a test can count, fail and hold up.
class RiggedDevice final : public backend::Device {
 public:
  explicit RiggedDevice(size_t capacity)
      : cpu_(backend::cpu::Open(capacity).value()),
        allocator_(memory::Allocator::Create(std::make_unique<Pages>(*this), capacity).value()) {}

  std::atomic<bool> fail_pins = false;
  std::atomic<bool> fail_pages = false;
  std::atomic<bool> fail_launches = false;
  std::atomic<bool> poisoned = false;
  std::atomic<int> pins = 0;
  std::atomic<int> launches = 0;
  std::atomic<int> waits = 0;

  // The next launch blocks until the promise is kept or dropped.
  std::promise<void> HoldNextLaunch() { return Hold(launch_hold_); }
  // Likewise, the next job has a kernel to compile.
  std::promise<void> HoldNextCompile() { return Hold(compile_hold_); }

  const std::string& name() const override { return cpu_->name(); }
  memory::Allocator& allocator() override { return *allocator_; }

  absl::StatusOr<std::unique_ptr<backend::Queue>> NewQueue(Priority priority) override {
    ASSIGN_OR_RETURN(auto queue, cpu_->NewQueue(priority));
    return std::make_unique<Queue>(*this, std::move(queue));
  }
  absl::StatusOr<std::unique_ptr<Pin>> PinHost(std::span<std::byte> memory) override {
    if (fail_pins) return absl::ResourceExhaustedError("rigged pin");
    ++pins;
    return cpu_->PinHost(memory);
  }
  absl::StatusOr<Prepared> Prepare(std::span<const plan::Forecast> launches,
                                   Throttle throttle) override {
    if (const std::future<void> hold = Take(compile_hold_); hold.valid()) {
      RETURN_IF_ERROR(throttle([&] {
        hold.wait();
        return absl::OkStatus();
      }));
    }
    return cpu_->Prepare(launches, throttle);
  }
  absl::Status Health() override {
    return poisoned ? absl::InternalError("rigged fault") : absl::OkStatus();
  }
  size_t ScratchBytes(const plan::Operation& operation, int64_t length,
                      int64_t size) const override {
    return cpu_->ScratchBytes(operation, length, size);
  }

 private:
  class Pages final : public memory::Pages {
   public:
    explicit Pages(RiggedDevice& rig) : rig_(rig) {}

    size_t page_size() const override { return host_->page_size(); }
    absl::StatusOr<std::byte*> Reserve(size_t size) override { return host_->Reserve(size); }
    absl::StatusOr<Page> Create() override {
      if (rig_.fail_pages) return absl::ResourceExhaustedError("rigged page");
      return host_->Create();
    }
    void Destroy(Page page) override { host_->Destroy(page); }
    absl::Status Map(Page page, std::byte* address) override { return host_->Map(page, address); }
    void Unmap(std::byte* address) override { host_->Unmap(address); }

   private:
    RiggedDevice& rig_;
    const std::unique_ptr<memory::Pages> host_ = backend::cpu::NewHostPages();
  };

  class Queue final : public backend::Queue {
   public:
    Queue(RiggedDevice& rig, std::unique_ptr<backend::Queue> cpu)
        : rig_(rig), cpu_(std::move(cpu)) {}

    absl::Status Wait() override {
      ++rig_.waits;
      return cpu_->Wait();
    }
    std::span<int64_t> signals() override { return cpu_->signals(); }
    absl::Status Copy(void* to, const void* from, size_t size) override {
      return cpu_->Copy(to, from, size);
    }
    absl::Status Zero(void* memory, size_t size) override { return cpu_->Zero(memory, size); }
    absl::Status Launch(const plan::Operation& operation, const plan::Operands& operands) override {
      const std::future<void> hold = rig_.Take(rig_.launch_hold_);
      ++rig_.launches;
      if (hold.valid()) hold.wait();
      if (rig_.fail_launches || rig_.poisoned) return absl::InternalError("rigged launch");
      return cpu_->Launch(operation, operands);
    }

   private:
    RiggedDevice& rig_;
    const std::unique_ptr<backend::Queue> cpu_;
  };

  std::promise<void> Hold(std::future<void>& hold) {
    std::promise<void> release;
    Lock lock(mutex_);
    hold = release.get_future();
    return release;
  }
  std::future<void> Take(std::future<void>& hold) {
    Lock lock(mutex_);
    return std::move(hold);
  }

  const std::unique_ptr<backend::Device> cpu_;
  const std::unique_ptr<memory::Allocator> allocator_;
  Mutex mutex_;  // Guards both holds.
  std::future<void> launch_hold_;
  std::future<void> compile_hold_;
};

}  // namespace warpmill::engine
