#pragma once

#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "warpmill/v1/plan.pb.h"

namespace warpmill::plan {

// How often a plan reads the elements of each name. It counts them when first asked.
class Uses {
 public:
  explicit Uses(const v1::Plan& plan) : plan_(plan) {}

  int Of(std::string_view name);

 private:
  void Count(const google::protobuf::Message& message);

  const v1::Plan& plan_;
  bool counted_ = false;
  absl::flat_hash_map<std::string, int> counts_;
};

}  // namespace warpmill::plan
