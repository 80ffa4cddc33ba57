#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace warpmill::plan {

// The path to a field of a request, such as `plan.steps[3].sort.keys[0]`. It is spelled out only
// for a message, and refers to its parent, which must outlive it.
class Field {
 public:
  explicit Field(std::string_view name) : name_(name) {}

  Field Member(std::string_view name) const { return {this, name, kNoIndex}; }
  Field Member(std::string_view name, int index) const { return {this, name, index}; }

  // "path: text".
  template <class... Text>
  std::string Say(const Text&... text) const {
    return absl::StrCat(Path(), ": ", text...);
  }

  template <class... Text>
  absl::Status Invalid(const Text&... text) const {
    return absl::InvalidArgumentError(Say(text...));
  }

  // Puts the path before the message of an error.
  template <class T>
  absl::StatusOr<T> Blame(absl::StatusOr<T> result) const {
    if (result.ok()) return result;
    return absl::Status(result.status().code(), Say(result.status().message()));
  }

  std::string Path() const {
    std::string path = parent_ == nullptr ? "" : parent_->Path() + ".";
    path += name_;
    if (index_ != kNoIndex) absl::StrAppend(&path, "[", index_, "]");
    return path;
  }

 private:
  static constexpr int kNoIndex = -1;

  Field(const Field* parent, std::string_view name, int index)
      : parent_(parent), name_(name), index_(index) {}

  const Field* parent_ = nullptr;
  std::string_view name_;
  int index_ = kNoIndex;
};

}  // namespace warpmill::plan
