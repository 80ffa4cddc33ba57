// Tokens and certificates: reading them, and finding fault with them before a daemon does.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "base/mutex.h"

namespace warpmill::internal {

// A value that the user gave, and the option or variable that held it, for messages.
struct Setting {
  std::string name;
  std::string value;

  bool given() const { return !value.empty(); }
};

// A bearer token, which may rotate. Thread-safe.
class Token {
 public:
  static absl::StatusOr<std::shared_ptr<Token>> Fixed(const Setting& token);
  static absl::StatusOr<std::shared_ptr<Token>> InFile(const Setting& file);

  Token(std::string origin, std::string value, Setting file)
      : origin_(std::move(origin)), file_(std::move(file)), latest_(std::move(value)) {}

  // While the file is missing or unfit, as it may be in mid-rewrite, the last token that it held.
  std::string Current();
  // Where it comes from.
  const std::string& origin() const { return origin_; }

 private:
  const std::string origin_;
  const Setting file_;
  Mutex mutex_;
  std::string latest_ ABSL_GUARDED_BY(mutex_);
};

struct TlsFiles {
  Setting authorities;
  // Both or neither.
  Setting certificate;
  Setting key;
};

// What the files hold; empty for one that was not given.
struct TlsPem {
  std::string authorities;
  std::string certificate;
  std::string key;
};

absl::StatusOr<TlsPem> ReadTls(const TlsFiles& files);

}  // namespace warpmill::internal
