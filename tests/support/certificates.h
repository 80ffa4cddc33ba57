// Certificates that a test makes for itself.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/time/time.h"

namespace warpmill {

// Both are PEM.
struct KeyPair {
  std::string certificate;
  std::string key;
};

// A throw-away certificate authority. Each has a key of its own, so none trusts another's issue.
// A certificate expires after `lifetime`; with a negative one, it has expired already.
class CertificateAuthority {
 public:
  static constexpr absl::Duration kLifetime = absl::Hours(24);

  CertificateAuthority();

  // PEM, for those who are to trust it.
  const std::string& certificate() const { return certificate_; }

  // For localhost and 127.0.0.1.
  KeyPair IssueServer(absl::Duration lifetime = kLifetime) const;
  // For `host` alone, which is a DNS name.
  KeyPair IssueServerFor(std::string_view host) const;
  // `name` is both its common name and its one DNS name.
  KeyPair IssueClient(std::string_view name, absl::Duration lifetime = kLifetime) const;

  struct Holder;

 private:
  std::shared_ptr<const Holder> root_;
  std::string certificate_;
};

}  // namespace warpmill
