// What the operations share: writing a step's fields, and dealing out its results.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "clients/cpp/graph.h"
#include "warpmill/operations/columns.h"

namespace warpmill::internal {

// A new step's results, to be taken in the order in which the protocol lists them. The elements of
// a braced list are evaluated in order, so one can fill a result struct.
class Results {
 public:
  Results(size_t count, WriteStep write) : arrays_(Graph::AddStep(count, std::move(write))) {}

  std::vector<Array> Take(size_t count) {
    CHECK_LE(taken_ + count, arrays_.size());
    const std::span next = std::span(arrays_).subspan(std::exchange(taken_, taken_ + count), count);
    return {next.begin(), next.end()};
  }
  Array Take() { return Take(1).front(); }

 private:
  std::vector<Array> arrays_;
  size_t taken_ = 0;
};

// A step of one result.
inline Array AddStep(WriteStep write) { return Graph::AddStep(1, std::move(write)).front(); }

inline google::protobuf::RepeatedPtrField<std::string> Names(Operands& in,
                                                             const std::vector<Array>& arrays) {
  google::protobuf::RepeatedPtrField<std::string> names;
  for (const Array& array : arrays) names.Add(in.Name(array));
  return names;
}

// Leaves the message's field unset if there are no segments.
template <class Message>
void WriteSegments(Message& message, Operands& in, const std::optional<Segments>& segments) {
  if (!segments) return;
  v1::Segments& field = *message.mutable_segments();
  switch (segments->kind()) {
    case Segments::Kind::kOffsets:
      field.set_offsets(in.Name(segments->arrays().front()));
      break;
    case Segments::Kind::kLength:
      *field.mutable_length() = in.Expression(segments->arrays().front());
      break;
    case Segments::Kind::kKeys:
      *field.mutable_keys()->mutable_arrays() = Names(in, segments->arrays());
      break;
  }
}

}  // namespace warpmill::internal
