#include "server/engine/node.h"

#include <algorithm>
#include <thread>
#include <tuple>

#include "server/engine/tenant.h"

namespace warpmill::engine {
namespace {

constexpr int kMaxCompiles = 16;  // Each takes 100 MB or more.

std::deque<Station> MakeStations(const std::vector<backend::Device*>& devices,
                                 const Options& options) {
  std::deque<Station> stations;
  for (backend::Device* device : devices) {
    stations.emplace_back(static_cast<int>(stations.size()), *device, options);
  }
  return stations;
}

}  // namespace

Node::Node(const std::vector<backend::Device*>& devices, const Options& options)
    : stations(MakeStations(devices, options)),
      limits(options),
      max_compiles(std::clamp<int>(std::thread::hardware_concurrency(), 1, kMaxCompiles)),
      compilers(max_compiles),
      sentry(stations, options) {}

Station::Visit Node::Choose(Tenant& tenant, const Wish& wish) {
  const auto drawbacks = [&](const Station& station) {
    size_t elsewhere = 0;
    for (const plan::Input& input : wish.inputs) {
      const Station* holder = HolderOf(input.bytes.data());
      if (holder == nullptr || holder == &station) continue;
      elsewhere += memory::Allocator::Footprint(input.bytes.size());
    }
    const size_t room = tenant.memory(station).room();
    return std::tuple(wish.bytes + elsewhere > room, elsewhere, &station != wish.home,
                      station.load(), ~room);
  };
  return std::ranges::min_element(stations, {}, drawbacks)->Enter();
}

Station* Node::HolderOf(const std::byte* address) {
  const auto holder = std::ranges::find_if(
      stations, [&](const Station& station) { return station.device().allocator().Owns(address); });
  return holder != stations.end() ? &*holder : nullptr;
}

}  // namespace warpmill::engine
