// The names that a plan's steps have defined so far, and expressions over them.
#pragma once

#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/plan/elementwise.h"
#include "server/plan/field.h"
#include "server/plan/graph.h"
#include "warpmill/v1/expression.pb.h"

namespace warpmill::plan {

class Scope {
 public:
  static constexpr size_t kMaxNameSize = 64;
  static constexpr int kMaxPlanNodes = 32768;

  explicit Scope(Graph& graph) : graph_(graph) {}

  Graph& graph() const { return graph_; }

  // `name` must outlive the scope.
  absl::Status Define(std::string_view name, Value value, const Field& field);
  absl::StatusOr<Value> Find(std::string_view name, const Field& field) const;

  absl::StatusOr<Operand> Lower(const v1::Expression& expression, const Field& field);

 private:
  absl::StatusOr<Operand> LowerNode(const v1::Expression& expression, const Field& field);

  Graph& graph_;
  absl::flat_hash_map<std::string_view, Value> values_;
  int nodes_ = 0;
};

}  // namespace warpmill::plan
