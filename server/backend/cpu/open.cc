#include "server/backend/cpu/open.h"

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/memory_limit.h"
#include "base/status.h"
#include "server/backend/cpu/host_memory.h"
#include "server/backend/cpu/parallel.h"
#include "server/backend/cpu/primitives.h"
#include "server/plan/program.h"

namespace warpmill::backend::cpu {
namespace {

// Each call returns when its work has run.
class CpuQueue final : public Queue {
 public:
  absl::Status Wait() override { return absl::OkStatus(); }

  std::span<int64_t> signals() override { return signals_; }

  absl::Status Copy(void* to, const void* from, size_t size) override {
    CopyBytes(to, from, size);
    return absl::OkStatus();
  }

  absl::Status Zero(void* device_memory, size_t size) override {
    ZeroBytes(device_memory, size);
    return absl::OkStatus();
  }

  absl::Status Launch(const plan::Operation& operation, const plan::Operands& operands) override {
    return LaunchInterruptibly(operation, operands, [] { return absl::OkStatus(); });
  }

  absl::Status LaunchInterruptibly(const plan::Operation& operation, const plan::Operands& operands,
                                   absl::FunctionRef<absl::Status()> check) override {
    Lookout lookout(check);
    std::visit([&](const auto& primitive) { Run(primitive, operation.formula, operands, lookout); },
               operation.primitive);
    return lookout.status();
  }

 private:
  std::vector<int64_t> signals_ = std::vector<int64_t>(plan::Program::kMaxSignals);
};

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(std::unique_ptr<memory::Allocator> allocator)
      : name_(absl::StrCat("cpu (", ThreadCount(), ThreadCount() == 1 ? " thread)" : " threads)")),
        allocator_(std::move(allocator)) {}

  const std::string& name() const override { return name_; }
  memory::Allocator& allocator() override { return *allocator_; }

  absl::StatusOr<std::unique_ptr<Queue>> NewQueue(Priority /*priority*/) override {
    return std::make_unique<CpuQueue>();
  }

  // All host memory is within reach already.
  absl::StatusOr<std::unique_ptr<Pin>> PinHost(std::span<std::byte> /*memory*/) override {
    return std::make_unique<Pin>();
  }

  // Formulas are interpreted.
  absl::StatusOr<Prepared> Prepare(std::span<const plan::Forecast> /*launches*/,
                                   Throttle /*throttle*/) override {
    return Prepared{};
  }

  size_t ScratchBytes(const plan::Operation& operation, int64_t length,
                      int64_t /*size*/) const override {
    const auto* sort = std::get_if<plan::Sort>(&operation.primitive);
    return sort != nullptr ? SortScratchBytes(*sort, length) : 0;
  }

 private:
  const std::string name_;
  const std::unique_ptr<memory::Allocator> allocator_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> Open(std::optional<size_t> capacity) {
  if (!capacity) capacity = HostMemoryLimit() / 2;
  ASSIGN_OR_RETURN(auto allocator, memory::Allocator::Create(NewHostPages(), *capacity));
  return std::make_unique<CpuDevice>(std::move(allocator));
}

}  // namespace warpmill::backend::cpu
