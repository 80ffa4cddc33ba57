#include "tests/conformance/wire.h"

#include <algorithm>
#include <span>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "clients/cpp/graph.h"
#include "clients/cpp/plan_writer.h"
#include "google/protobuf/text_format.h"

namespace warpmill::conformance {

using internal::Graph;

reference::Outcome Predict(const std::vector<Array>& arrays, const std::vector<Uploaded>& uploads) {
  const auto pack = [&](const internal::Input& input) -> absl::StatusOr<v1::Array> {
    std::span<const std::byte> bytes = input.bytes;
    if (input.handle != nullptr) {
      const auto upload = std::ranges::find(
          uploads, &input, [](const Uploaded& upload) { return &Graph::input(upload.array); });
      CHECK(upload != uploads.end());
      bytes = upload->bytes;
    }
    v1::Array array;
    array.set_type(internal::ToWire(input.type));
    array.set_scalar(input.scalar);
    array.set_packed(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
    return array;
  };
  const std::vector<Output> outputs(arrays.begin(), arrays.end());
  const absl::StatusOr<v1::Plan> plan = internal::WritePlan(outputs, pack);
  CHECK_OK(plan);
  return reference::Interpret(*plan);
}

Array WrittenStep(const std::string& text, const std::vector<Array>& operands) {
  return Graph::AddStep(1, [=](v1::Step& step, internal::Operands& names) {
    std::string filled = text;
    for (size_t i = 0; i < operands.size(); ++i) {
      absl::StrReplaceAll({{absl::StrCat("$", i), names.Name(operands[i])}}, &filled);
    }
    CHECK(google::protobuf::TextFormat::MergeFromString(filled, &step)) << filled;
  })[0];
}

}  // namespace warpmill::conformance
