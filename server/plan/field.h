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

  // The middle of a very long path is left out, so that the reason after it is seen.
  std::string Path() const {
    constexpr size_t kEnd = 80;
    std::string path = WholePath();
    if (path.size() <= 3 * kEnd) return path;
    return absl::StrCat(path.substr(0, path.find('.', kEnd)), "...",
                        path.substr(path.find('.', path.size() - kEnd) + 1));
  }

 private:
  std::string WholePath() const {
    std::string path = parent_ == nullptr ? "" : parent_->WholePath() + ".";
    path += name_;
    if (index_ != kNoIndex) absl::StrAppend(&path, "[", index_, "]");
    return path;
  }

  static constexpr int kNoIndex = -1;

  Field(const Field* parent, std::string_view name, int index)
      : parent_(parent), name_(name), index_(index) {}

  const Field* parent_ = nullptr;
  std::string_view name_;
  int index_ = kNoIndex;
};

}  // namespace warpmill::plan
