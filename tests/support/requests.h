// Requests of the protocol, written as text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/substitute.h"
#include "google/protobuf/text_format.h"
#include "warpmill/v1/job.pb.h"

namespace warpmill {

// A message in text format, in which $0, $1 and so on stand for `arguments`.
template <class Message = v1::RunRequest, class... Arguments>
Message Parse(std::string_view text, const Arguments&... arguments) {
  const std::string filled = absl::Substitute(text, arguments...);
  Message message;
  CHECK(google::protobuf::TextFormat::ParseFromString(filled, &message)) << filled;
  return message;
}

inline std::vector<int64_t> Ints(const v1::Array& array) {
  return {array.numbers().ints().begin(), array.numbers().ints().end()};
}

}  // namespace warpmill
