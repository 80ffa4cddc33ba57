#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "server/engine/tenant.h"
#include "server/engine/tenants.h"
#include "server/rpc/policy.h"

namespace warpmill::rpc {

enum class Transport : uint8_t { kLocal, kTcp };

// What a call presents.
struct Credentials {
  Transport transport;
  // The value of the header.
  std::optional<std::string_view> authorization;
  // Those of a certificate that TLS has verified, the common name first.
  std::vector<std::string> certificate_names;
};

// Tells which tenant makes a call, and keeps the tenants on the terms of the policy in force.
// Thread-safe.
class Access {
 public:
  // What credentials have proved. It outlasts the token or the certificate that proved it.
  struct Nobody {};
  struct User {
    uid_t uid;
  };
  struct Subject {
    std::vector<std::string> names;
  };
  struct TokenHolder {
    std::string tenant;
  };
  using Proof = std::variant<Nobody, User, Subject, TokenHolder>;

  struct Identity {
    Proof proof;
    std::shared_ptr<engine::Tenant> tenant;
  };

  // For as long as this lives, it calls `on_withdrawn` when the policy leads from the identity's
  // proof to another tenant, or to none. That may not call back, and may come at once.
  class Lease {
   public:
    Lease(Access& access, const Identity& identity, std::function<void()> on_withdrawn);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

   private:
    friend class Access;
    void Review(const Policy& policy) const;

    Access& access_;
    const Identity& identity_;
    const std::function<void()> on_withdrawn_;
    std::list<const Lease*>::iterator place_;
  };

  // `tenants` outlives it. `owner` is the daemon's uid.
  Access(engine::Tenants& tenants, Policy policy, uid_t owner);

  // Stands for `uid` on local calls to this object alone.
  std::string TokenFor(uid_t uid) const;

  // UNAUTHENTICATED where Identify() would be.
  absl::Status Check(const Credentials& credentials) const;
  absl::StatusOr<Identity> Identify(const Credentials& credentials);

  std::shared_ptr<const Policy> policy() const;
  void SetPolicy(Policy policy);

 private:
  absl::StatusOr<Proof> Verify(const Credentials& credentials, const Policy& policy) const;
  std::optional<uid_t> UidOf(std::string_view token) const;
  engine::Terms TermsOf(std::string_view tenant, const Policy& policy) const;

  engine::Tenants& tenants_;
  const std::string owner_;
  const std::string signing_key_;

  mutable Mutex mutex_;
  std::shared_ptr<const Policy> policy_ ABSL_GUARDED_BY(mutex_);
  std::list<const Lease*> leases_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpmill::rpc
