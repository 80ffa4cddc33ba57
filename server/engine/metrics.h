#pragma once

#include <prometheus/collectable.h>

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "server/engine/costs.h"
#include "server/engine/node.h"
#include "warpmill/v1/usage.pb.h"

namespace warpmill::engine {

// What Prometheus scrapes. Jobs are counted as they end; all else is read when it is asked for, so
// it costs a job nothing and cannot drift. Thread-safe.
class Metrics final : public prometheus::Collectable {
 public:
  // `describe` gives an administrator's view of `node`, which outlives this.
  Metrics(const Node& node, std::function<v1::DescribeReply()> describe);
  ~Metrics() override;

  // `operation` is one of a few strings that last for ever.
  void Count(std::string_view operation, const Costs& costs, absl::StatusCode outcome);

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  struct Totals;

  const Node& node_;
  const std::function<v1::DescribeReply()> describe_;
  const std::unique_ptr<Totals> totals_;
};

}  // namespace warpmill::engine
