#include "server/engine/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <array>
#include <chrono>
#include <iterator>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/mutex.h"

namespace warpmill::engine {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using prometheus::Registry;

constexpr std::array<std::pair<const char*, Clock::duration Costs::*>, 4> kPhases = {{
    {"queue", &Costs::queue},
    {"compile", &Costs::compile},
    {"copy", &Costs::copy},
    {"compute", &Costs::compute},
}};
constexpr std::array kBucketSeconds = {1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2,
                                       3e-2, 0.1,  0.3,  1.0,  3.0,  10.0, 30.0};

double Seconds(std::chrono::duration<double> time) { return time.count(); }

Family<Counter>& Counters(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

Family<Gauge>& Gauges(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
}

// For a series of a registry that is made anew for each scrape.
template <class Series>
void Put(Family<Series>& family, const prometheus::Labels& labels, int64_t value) {
  family.Add(labels).Increment(static_cast<double>(value));
}

void AddNode(Registry& registry, const v1::DescribeReply& now) {
  Put(Gauges(registry, "warpmill_jobs", "Jobs that are queued or running."), {}, now.jobs());
  Put(Gauges(registry, "warpmill_workspaces", "Open workspaces."), {}, now.workspaces());
  Put(Gauges(registry, "warpmill_regions", "Attached shared regions."), {}, now.regions());
  Put(Gauges(registry, "warpmill_region_bytes", "The size of the attached shared regions."), {},
      now.region_bytes());
}

// Logical devices may have one name, so their label is their place in --devices.
void AddDevices(Registry& registry, const Node& node) {
  auto& info = Gauges(registry, "warpmill_device_info", "The name of each device.");
  auto& memory = Gauges(registry, "warpmill_device_memory_bytes",
                        "Memory that may be used, that is used, and that the allocator holds.");
  auto& kernels = Gauges(registry, "warpmill_kernel_cache_kernels", "Kernels that are loaded.");
  auto& loads = Counters(registry, "warpmill_kernel_cache_loads_total",
                         "Kernels loaded, by where they came from.");
  for (const Station& station : node.stations) {
    const std::string device = std::to_string(station.index());
    Put(info, {{"device", device}, {"name", station.device().name()}}, 1);
    const memory::Allocator::Usage usage = station.device().allocator().usage();
    for (const auto& [state, bytes] :
         {std::pair{"capacity", usage.capacity}, {"used", usage.used}, {"held", usage.held}}) {
      Put(memory, {{"device", device}, {"state", state}}, static_cast<int64_t>(bytes));
    }
    const backend::Device::KernelCounts counts = station.device().kernel_counts();
    Put(kernels, {{"device", device}}, counts.loaded);
    Put(loads, {{"device", device}, {"source", "disk"}}, counts.read);
    Put(loads, {{"device", device}, {"source", "compiler"}}, counts.compiled);
  }
}

void AddResources(Family<Gauge>& family, const std::string& tenant, const v1::Resources& amounts) {
  const google::protobuf::Descriptor& fields = *v1::Resources::descriptor();
  for (int i = 0; i < fields.field_count(); ++i) {
    Put(family, {{"tenant", tenant}, {"resource", std::string(fields.field(i)->name())}},
        v1::Resources::GetReflection()->GetInt64(amounts, fields.field(i)));
  }
}

void AddTenants(Registry& registry, const v1::DescribeReply& now) {
  auto& time = Counters(registry, "warpmill_tenant_device_seconds_total",
                        "Time for which a tenant's work has had a device.");
  auto& jobs = Counters(registry, "warpmill_tenant_jobs_total", "A tenant's jobs that have ended.");
  auto& used = Gauges(registry, "warpmill_tenant_used", "What a tenant holds.");
  auto& quota = Gauges(registry, "warpmill_tenant_quota", "What a tenant may hold.");
  for (const v1::DescribeReply::Tenant& tenant : now.tenants()) {
    time.Add({{"tenant", tenant.name()}})
        .Increment(Seconds(std::chrono::nanoseconds(tenant.device_nanos())));
    Put(jobs, {{"tenant", tenant.name()}}, tenant.jobs_ended());
    AddResources(used, tenant.name(), tenant.used());
    AddResources(quota, tenant.name(), tenant.quotas());
  }
}

}  // namespace

struct Metrics::Totals {
  // The series of one operation. Finding them by their labels would cost each job microseconds.
  struct Series {
    Counter* jobs = nullptr;
    std::array<Histogram*, kPhases.size()> phases = {};
  };

  Series SeriesOf(std::string_view operation) {
    Lock lock(mutex);
    Series& series = by_operation[operation];
    if (series.jobs != nullptr) return series;
    const std::string name(operation);
    series.jobs = &jobs.Add({{"operation", name}});
    for (size_t i = 0; i < kPhases.size(); ++i) {
      series.phases[i] =
          &seconds.Add({{"operation", name}, {"phase", kPhases[i].first}},
                       Histogram::BucketBoundaries(kBucketSeconds.begin(), kBucketSeconds.end()));
    }
    return series;
  }

  Registry registry;
  Family<Counter>& jobs = Counters(registry, "warpmill_jobs_total", "Jobs that have ended.");
  Family<Counter>& errors =
      Counters(registry, "warpmill_job_errors_total", "Jobs that have failed, by gRPC status.");
  Family<Histogram>& seconds = prometheus::BuildHistogram()
                                   .Name("warpmill_job_seconds")
                                   .Help("The time that jobs which succeeded spent in each phase.")
                                   .Register(registry);
  Counter& compiles =
      Counters(registry, "warpmill_compiles_total", "Kernels that jobs had to compile.").Add({});

  Mutex mutex;
  absl::flat_hash_map<std::string_view, Series> by_operation ABSL_GUARDED_BY(mutex);
};

Metrics::Metrics(const Node& node, std::function<v1::DescribeReply()> describe)
    : node_(node), describe_(std::move(describe)), totals_(std::make_unique<Totals>()) {
  Gauges(totals_->registry, "warpmill_start_time_seconds", "When the daemon last started.")
      .Add({})
      .SetToCurrentTime();
}

Metrics::~Metrics() = default;

void Metrics::Count(std::string_view operation, const Costs& costs, absl::StatusCode outcome) {
  const Totals::Series series = totals_->SeriesOf(operation);
  series.jobs->Increment();
  totals_->compiles.Increment(costs.compiles);
  if (outcome != absl::StatusCode::kOk) {
    totals_->errors
        .Add({{"operation", std::string(operation)}, {"code", absl::StatusCodeToString(outcome)}})
        .Increment();
    return;
  }
  for (size_t i = 0; i < kPhases.size(); ++i) {
    series.phases[i]->Observe(Seconds(costs.*kPhases[i].second));
  }
}

std::vector<prometheus::MetricFamily> Metrics::Collect() const {
  const v1::DescribeReply now = describe_();
  Registry state;
  AddNode(state, now);
  AddDevices(state, node_);
  AddTenants(state, now);

  std::vector<prometheus::MetricFamily> families = totals_->registry.Collect();
  std::ranges::move(state.Collect(), std::back_inserter(families));
  return families;
}

}  // namespace warpmill::engine
