#include "server/devices.h"

#include <algorithm>
#include <cstddef>
#include <future>
#include <numeric>

#include "absl/log/log.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/memory_limit.h"
#include "base/status.h"
#include "server/backend/cpu/open.h"

namespace warpmill {
namespace {

using Opened = absl::StatusOr<std::unique_ptr<backend::Device>>;

constexpr size_t kMaxDevices = 64;

// One of the two is empty.
struct Choice {
  size_t cpus = 0;
  std::vector<int> gpus;  // Ordinals, which may repeat.
};

absl::StatusOr<Choice> ParseList(std::string_view names) {
  const auto refusal = [&](std::string_view advice) {
    return absl::InvalidArgumentError(absl::StrCat("--devices is \"", names, "\"; ", advice));
  };
  Choice choice;
  for (std::string_view name : absl::StrSplit(names, ',')) {
    int ordinal = 0;
    if (name == "cpu") {
      ++choice.cpus;
    } else if (absl::ConsumePrefix(&name, "cuda:") && absl::SimpleAtoi(name, &ordinal) &&
               ordinal >= 0) {
      choice.gpus.push_back(ordinal);
    } else {
      return refusal("give auto, cpu, cuda, cuda:N, or a list such as cuda:0,cuda:2");
    }
  }
  if (choice.cpus > 0 && !choice.gpus.empty()) {
    return refusal("a daemon runs on GPUs or on the CPU, so start one for each");
  }
  if (choice.cpus + choice.gpus.size() > kMaxDevices) {
    return refusal(absl::StrCat("give at most ", kMaxDevices));
  }
  return choice;
}

absl::StatusOr<Choice> Choose(std::string_view names) {
  if (names != "auto" && names != "cuda") return ParseList(names);
  ASSIGN_OR_RETURN(const int count, backend::cuda::CountDevices());
  if (count == 0 && names == "auto") return Choice{.cpus = 1};
  Choice choice;
  choice.gpus.resize(std::max(count, 1));  // With none, opening the first says what is missing.
  std::iota(choice.gpus.begin(), choice.gpus.end(), 0);
  return choice;
}

Opened OpenGpu(backend::cuda::Options options, bool cache_is_optional) {
  Opened device = backend::cuda::Open(options);
  if (!absl::IsFailedPrecondition(device.status()) || !cache_is_optional) return device;
  options.cache_directory.clear();
  Opened uncached = backend::cuda::Open(options);
  if (uncached.ok()) {
    LOG_FIRST_N(WARNING, 1) << "Keeping no kernels on disk: " << device.status().message();
  }
  return uncached;
}

// Side by side, since each takes about a second.
absl::Status OpenGpus(const std::vector<int>& ordinals, const DeviceOptions& options,
                      Devices& devices) {
  std::vector<std::future<Opened>> opening;
  for (const int ordinal : ordinals) {
    backend::cuda::Options gpu = options.cuda;
    gpu.ordinal = ordinal;
    gpu.capacity = options.memory_limit;
    gpu.sharers = static_cast<int>(std::ranges::count(ordinals, ordinal));
    opening.push_back(std::async(std::launch::async, OpenGpu, gpu, options.cache_is_optional));
  }
  for (std::future<Opened>& gpu : opening) {
    ASSIGN_OR_RETURN(devices.all.emplace_back(), gpu.get());
  }
  return absl::OkStatus();
}

// Takes their memory from `host_bytes`.
absl::Status OpenCpus(size_t count, const DeviceOptions& options, size_t& host_bytes,
                      Devices& devices) {
  const size_t capacity = options.memory_limit.value_or(host_bytes / 2 / count);
  if (capacity >= host_bytes / count) {
    return absl::InvalidArgumentError(absl::StrCat("--memory_limit is ", capacity,
                                                   ", and the host has only ", host_bytes / count,
                                                   " bytes for each CPU device; give less"));
  }
  host_bytes -= count * capacity;
  while (devices.all.size() < count) {
    ASSIGN_OR_RETURN(devices.all.emplace_back(), backend::cpu::Open(capacity));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Devices> Devices::Open(const DeviceOptions& options) {
  ASSIGN_OR_RETURN(const Choice choice, Choose(options.names));
  Devices devices = {.are_gpus = choice.cpus == 0};
  size_t host_bytes = HostMemoryLimit();
  RETURN_IF_ERROR(devices.are_gpus ? OpenGpus(choice.gpus, options, devices)
                                   : OpenCpus(choice.cpus, options, host_bytes, devices));

  const uint64_t shared = options.shared_limit.value_or(host_bytes / 2);
  if (shared >= host_bytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("--shared_limit is ", shared, ", and the host has only ", host_bytes, " bytes",
                     devices.are_gpus ? "" : " beside --memory_limit", "; give less"));
  }
  devices.shared_limit = static_cast<int64_t>(shared);

  devices.description = absl::StrJoin(
      devices.all, ", ", [](std::string* out, const auto& device) { out->append(device->name()); });
  if (options.names == "auto" && !devices.are_gpus) {
    devices.description += ", because this machine has no GPU";
  }
  return devices;
}

std::vector<backend::Device*> Devices::pointers() const {
  std::vector<backend::Device*> pointers;
  for (const auto& device : all) pointers.push_back(device.get());
  return pointers;
}

}  // namespace warpmill
